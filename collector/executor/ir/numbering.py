"""Numbers the instructions of optimised IR, so that a trace of it and its ISA can be matched.

The number is the discriminator of the instruction's debug location, which LLVM carries into both
the CPU's copy and gfx942's assembly. Blocks get names, which the assembly's comments repeat.
"""

import itertools
import os
import re
from collections.abc import Callable

from collector.executor.ir.debug_info import DebugInfo
from collector.executor.ir.syntax import Module, quoted, unquoted

_NAMELESS = re.compile(r'"[^"\n]*"|(%|^(?=\d+:))(\d+)', re.MULTILINE)
_LOCATION = re.compile(r",? !dbg (!\d+)")
# A switch has several lines, and its location stands on the last.
_INSTRUCTION = re.compile(r"  \S.*(?<!\[)")
_NUMBERED = re.compile(
    r'filename: ("[^"]*"), directory: ""\), discriminator: (\d+)\)\n.*line: (\d+)'
)


def numbered(text: str, is_users: Callable[[str], bool]) -> str:
    """Each instruction's number is its line in the result. Its place is the user's own line."""
    text = _NAMELESS.sub(lambda found: f"{found[1]}v{found[2]}" if found[2] else found[0], text)
    metadata = Module.parse(text).metadata
    debug = DebugInfo(metadata, is_users)
    names = (f"!{n}" for n in itertools.count(len(metadata)) if f"!{n}" not in metadata)
    lines: list[str] = []
    nodes: list[str] = []
    function = None
    for line, following in itertools.pairwise([*text.split("\n"), ""]):
        if line.startswith("define "):
            lines.append(line)
            if following.startswith(" "):
                lines.append(f"v{len(re.findall(r'%v[0-9]+[,)]', line))}:")
            if function := _LOCATION.search(line):
                _, place = debug.declared(function[1])
        elif function and _INSTRUCTION.fullmatch(line):
            if old := _LOCATION.search(line):
                place = debug.users_location(old[1]) or place
            scope, location = next(names), next(names)
            file = f'!DIFile(filename: {quoted(os.fsencode(place.file))}, directory: "")'
            nodes += [
                f"{scope} = !DILexicalBlockFile(scope: {function[1]}, file: {file}, "
                f"discriminator: {len(lines) + 1})",
                f"{location} = !DILocation(line: {place.line or 1}, scope: {scope})",
            ]
            lines.append(f"{_LOCATION.sub('', line)}, !dbg {location}")
        elif not line.startswith("    #dbg_"):
            lines.append(line)
    return "\n".join([*lines, *nodes, ""])


def places_in(numbered_text: str) -> dict[int, tuple[str, int]]:
    """The file and line of each instruction, by its number."""
    return {
        int(number): (os.path.normpath(os.fsdecode(unquoted(file))), int(line))
        for file, number, line in _NUMBERED.findall(numbered_text)
    }
