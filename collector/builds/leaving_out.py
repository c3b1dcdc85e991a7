"""Leaves out of a variant's files what its kernel cannot reach. Every line keeps its number."""

import dataclasses
import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from collector.benchmarks.host_program import HOST_FILE
from collector.benchmarks.includes import split_include_flags
from collector.builds.front_end.editing import EditedUnit
from collector.builds.front_end.libraries import header_in_place_of, is_unused_library
from collector.builds.front_end.passes import FrontEnd, Unit
from collector.builds.front_end.reach import Declaration, Reachable
from collector.builds.front_end.source_text import Cut, SourceText
from collector.builds.sources import Sources, write_files

LEFT_OUT_FILE = "left_out.txt"


def without_unreached_code(sources: Sources, is_cuda: bool) -> Sources | None:
    """None if there is nothing to leave out. `is_cuda` says that hipify has not been through it."""
    files, left_out = _cut_files(sources, is_cuda)
    if not left_out:
        return None
    main = sources.roles["compiled"]
    changed = {name: data for name, data in sources.own_files.items() if files[name] != data}
    history = {f"whole/{name}": data for name, data in changed.items()}
    history[LEFT_OUT_FILE] = os.fsencode("".join(f"{line}\n" for line in left_out))
    roles = {**sources.roles, "left_out": LEFT_OUT_FILE}
    if main in changed:
        roles = {role: f"whole/{main}" if name == main else name for role, name in roles.items()}
        roles |= {"whole": f"whole/{main}", "compiled": main}
    return dataclasses.replace(
        sources, compiled=sources.compiled | files, history=sources.history | history, roles=roles
    )


def _cut_files(sources: Sources, is_cuda: bool) -> tuple[dict[str, bytes], list[str]]:
    """The user's files, and a line for each thing that they lost."""
    flags, host = _portable(sources.flags), sources.compiled.get(HOST_FILE)
    defines = [flag[2:] for flag in flags if flag.startswith("-D")]
    roots = SourceText(host or b"main").names() | SourceText(os.fsencode(" ".join(defines))).names()
    if host:
        # The host program gives the source's own main another name, and never calls it.
        roots -= {"main", "ke_unused_main"}
    with tempfile.TemporaryDirectory() as work:
        write_files(Path(work), sources.compiled)
        unit = Unit(Path(work), f"./{sources.entry}", flags, is_cuda, 32 if is_cuda else 64)
        edited = EditedUnit(FrontEnd(), unit, files=sources.own_files)
        edited.drop_missing_headers(["device"])
        reach = Reachable(edited, roots, keeps_host=not host)
    files, left_out = {}, []
    for name, whole in sources.own_files.items():
        text, original = edited.text(name), SourceText(whole)
        gone = [each for each in reach.left_out if each.file == name]
        listed = [(text.line_of(each.part.start), _described(each, text)) for each in gone]
        cuts = [Cut(each.part.start, each.part.end) for each in gone]
        lines = text.with_cuts(cuts).splitlines(keepends=True)
        # What clang missed says nothing of the real compiler, so each #include is decided anew.
        for header, start, end, cut in _includes(original, reach.names, sources.own_files, is_cuda):
            span = slice(original.line_of(start) - 1, original.line_of(end))
            lines[span] = original.with_cuts([cut] if cut else []).splitlines(keepends=True)[span]
            listed += [(span.start + 1, f"#include <{header}>")] if cut else []
        files[name] = b"".join(lines)
        left_out += [f"{name}:{line}: {what}" for line, what in sorted(listed)]
    return files, left_out


def _portable(flags: Sequence[str]) -> tuple[str, ...]:
    """Those that bear on what the code means, and that any compiler takes."""
    folders, others = split_include_flags(flags)
    words = iter(others)
    joined = [
        word + next(words, "") if word in ("-D", "-U", "-isystem") else word for word in words
    ]
    kept = [word for word in joined if word.startswith(("-D", "-U", "-std=", "-isystem"))]
    return (*(f"-I{folder}" for folder in folders), *kept)


def _includes(
    text: SourceText, names: Collection[str], own_files: Collection[str], is_cuda: bool
) -> Iterator[tuple[str, int, int, Cut | None]]:
    """Each #include, with the cut that takes it out if it is of a library that is not used."""
    for header, start, end in text.includes():
        is_own = any(f"/{file}".endswith(f"/{header}") for file in own_files)
        if is_own or not is_unused_library(header, names):
            yield header, start, end, None
        else:
            other = header_in_place_of(header, names, is_cuda)
            yield (
                header,
                start,
                end,
                Cut(start, end, f"#include <{other}>".encode() if other else b""),
            )


def _described(declaration: Declaration, text: SourceText) -> str:
    part = declaration.part
    names = [name.replace("ke_unused_main", "main") for name in part.names]
    opening = b" ".join(text.code[part.start : part.end].split()[:6])
    return ", ".join(names) or opening.decode(errors="replace")[:80]
