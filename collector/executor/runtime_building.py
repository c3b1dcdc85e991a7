"""Compiles the executor's own C++, once for each user and toolchain."""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from collector.builds.caching import cached_folder, key_of
from collector.builds.compiling import BINARY, in_parallel
from collector.builds.front_end.passes import FrontEnd

RUNTIME = Path(__file__).with_name("runtime")
_OVERLAY = Path(__file__).with_name("overlay")
_ONLY_FOR_WHOLE_PROGRAMS = ("whole_program", "steady_clock")
_LANGUAGE = ("-std=gnu++17", "-fno-strict-aliasing", "-fwrapv", "-fno-pie", "-w")
_HIP_FUNCTION = re.compile(r"(?m)^(?!static|inline)[\w *]+\b(hip[A-Z]\w+)\s*\(")


class Runtime:
    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = front_end
        files = sorted(
            p for folder in (RUNTIME, _OVERLAY) for p in folder.rglob("*") if p.is_file()
        )
        contents = [path.read_bytes() for path in (Path(__file__), *files)]
        self.key = key_of(front_end.clang, contents)

    def objects(self, is_whole_program: bool) -> list[Path]:
        folder = cached_folder(self._front_end.cache, f"runtime-{self.key}", self._compile_parts)
        found = sorted(folder.glob("*.o"))
        return [path for path in found if is_whole_program or path.stem != "whole_program"]

    def overlay(self) -> Path:
        """The tool that keeps a whole program from the user's files."""

        def build(folder: Path) -> None:
            linking = [*self._front_end.clang.link_flags, "-no-pie", "-o", BINARY]
            self._compile(["-O1", _OVERLAY / "main.cpp", *linking], folder)

        return cached_folder(self._front_end.cache, f"overlay-{self.key}", build) / BINARY

    def _compile_parts(self, folder: Path) -> None:
        (folder / "lacking.cpp").write_text(self._lacking_functions())
        hip = ["-D__HIP_PLATFORM_AMD__", "-isystem", str(self._front_end.clang.hip_headers)]

        def compile_unit(name: str, sources: Sequence[Path]) -> None:
            (folder / f"{name}.cpp").write_bytes(
                b"".join(b'#include "%s"\n' % bytes(s) for s in sources)
            )
            level = "-O1" if name == "host" else "-O2"
            self._compile([level, *hip, "-c", f"{name}.cpp"], folder)

        # A folder is one unit, since reading the headers is most of the time.
        units: dict[str, list[Path]] = defaultdict(list)
        for source in sorted(RUNTIME.rglob("*.cpp")):
            is_apart = source.stem in _ONLY_FOR_WHOLE_PROGRAMS
            units["whole_program" if is_apart else source.parent.name].append(source)
        units["others"] = [folder / "lacking.cpp"]
        in_parallel([functools.partial(compile_unit, *unit) for unit in units.items()])

    def _lacking_functions(self) -> str:
        """A weak definition of each of HIP's functions, for those that runtime/host/ lacks."""
        headers = self._front_end.clang.hip_headers / "hip"
        declared = (headers / name for name in ("hip_runtime_api.h", "hip_ext.h"))
        text = "".join(path.read_text("utf-8", "replace") for path in declared if path.exists())
        lines = ['extern "C" void __ke_unsupported(const char*);']
        lines += [
            f'extern "C" __attribute__((weak)) void {name}() {{ __ke_unsupported("{name}"); }}'
            for name in sorted(set(_HIP_FUNCTION.findall(text)))
        ]
        return "\n".join(lines)

    def _compile(self, words: Sequence[str | Path], folder: Path) -> None:
        clang = self._front_end.clang
        self._front_end.run_tool([clang.path, *clang.flags, *_LANGUAGE, *words], folder).require(
            "clang, compiling the executor,", "Run `collect setup`."
        )
