"""Reads a compiler's errors, and tells a fault in the source from a gap in the executor."""

import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path

from collector.builds.compiling import host_program_hint
from collector.builds.front_end.libraries import is_library_header, is_library_name
from collector.executor.diagnostics import Diagnostic, Place
from collector.toolchain.process import Finished

# Names that CUDA 13, HIP 6.2 or clang 19 has, and that the executor does not.
_LACKING_NAMES = Path(__file__).with_name("lacking_names.txt")
_LIBRARY_PART = "a part of a library"
_HEADERS = str(Path(__file__).with_name("runtime"))
# How g++ and clang begin an error: FILE:LINE:COLUMN: error:
_ERROR_PREFIX = re.compile(r"(.+?):(\d+):(?:\d+:)? (?:fatal )?error:")
_MISSING_HEADER = re.compile(r"fatal error: '?([^':\s]+)'?(?:: No such file| file not found)")
_UNKNOWN_NAME = re.compile(
    r"'(\w+)' (?:was not declared|does not name|has not been|is not a namespace)"
    r"|(?:undeclared identifier|unknown type name|no arguments to|no template named|no member named"
    r"|namespace name before) '(\w+)'"
)
_IN_A_LIBRARY = re.compile(
    r"(?:member|namespace|in).*'(?:\w+ )?(?:(?:hip)?cub|cooperative_groups|cg|hipDeviceProp_t)\b"
    r"|'(?:\w+ )?(?:cub::|cooperative_groups::|hipDeviceProp_t).*has no member"
    r"|no matching function for call to '(?:cub|cooperative_groups)::"
)


class BuildError(Exception):
    """The code is `does_not_compile`, or `unsupported` if the executor lacks what it needs."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic.text)
        self.diagnostic = diagnostic


def compile_error(finished: Finished) -> BuildError:
    lines = finished.text.splitlines()
    errors = [line for line in lines if re.search(r"error|undefined reference", line)]
    errors = list(dict.fromkeys(line[:300] for line in errors)) or [finished.ending]
    for error in errors:
        if lacking := _what_is_lacking(error, is_first=error is errors[0]):
            summary = f"it needs {lacking}, which the executor does not have"
            said = error.removeprefix(f"{_HEADERS}/include/") if lacking == _LIBRARY_PART else ""
            return BuildError(
                Diagnostic("unsupported", summary, _first_place([error]), output=said)
            )
    return BuildError(refusal("it does not compile", errors[:5]))


def unless_in_c(error: BuildError, built_as_cpp: Sequence[str]) -> BuildError:
    """An error in a C file that had to be built as C++ may be no error in C."""
    found = error.diagnostic
    if not (found.symptom and found.symptom.file in map(os.path.normpath, built_as_cpp)):
        return error
    summary = "the executor has CUDA's and HIP's headers only in C++, and this file is not C++"
    return BuildError(Diagnostic("unsupported", summary, found.symptom, output=found.output))


def refusal(summary: str, errors: Sequence[str]) -> Diagnostic:
    """The record of a compiler's errors, which are given as it printed them."""
    output = "\n".join(errors)
    if hint := host_program_hint(output):
        # The error is in generated code, which the user cannot open.
        return Diagnostic("does_not_compile", summary, notes=(hint,), output=output)
    is_header = _MISSING_HEADER.search(errors[0])
    fix = "if the header exists, name its folder with -I" if is_header else None
    return Diagnostic("does_not_compile", summary, _first_place(errors), fix=fix, output=output)


def _what_is_lacking(error: str, is_first: bool) -> str | None:
    header = _MISSING_HEADER.search(error)
    if header and (is_library_header(header[1]) or header[1] in _lacking_names()):
        return header[1]
    unknown = _UNKNOWN_NAME.search(error)
    name = unknown and (unknown[1] or unknown[2])
    if name and (name in _lacking_names() or is_library_name(name)):
        return name
    is_in_our_headers = is_first and error.startswith(_HEADERS) and "assert" not in error
    if is_in_our_headers or _IN_A_LIBRARY.search(error.partition("error")[2]):
        return _LIBRARY_PART
    return None


def _first_place(errors: Sequence[str]) -> Place | None:
    """Of the first error that is outside the executor's own headers."""
    for found in filter(None, map(_ERROR_PREFIX.match, errors)):
        if not found[1].startswith(_HEADERS):
            return Place(os.path.normpath(found[1]), int(found[2]))
    return None


@functools.cache
def _lacking_names() -> frozenset[str]:
    return frozenset(_LACKING_NAMES.read_text("utf-8").split())
