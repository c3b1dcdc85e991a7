"""Compiles for gfx942 too, if a HIP compiler is installed, since it refuses more than g++."""

import functools
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from collector.benchmarks.includes import with_includes
from collector.benchmarks.plan import Plan, PlannedVariant
from collector.builds.compiling import build_for_gpu, in_parallel
from collector.builds.front_end.libraries import is_library_header
from collector.builds.sources import gather, write_files
from collector.checks.judge import Checked, Judgement, Observation, judge
from collector.checks.program_entries import HOST_CODE
from collector.checks.programs import WholeProgram
from collector.executor.compile_errors import refusal
from collector.executor.cuda_names import with_hip_names
from collector.model.errors import CompileError, ToolError
from collector.toolchain import process
from collector.toolchain.process import Finished
from collector.toolchain.rocm.compiler import HipCompiler
from collector.toolchain.rocm.discovery import find_tool
from collector.toolchain.rocm.hipify import Hipify

ARCH = "gfx942"
_TIMEOUT_S = 300
_EMPTY_KERNEL = b"#include <hip/hip_runtime.h>\n__global__ void k() {}\nint main() {}\n"
_MISSING = re.compile(r"'([^']+)' file not found|(?:unable to find library|cannot find) -l(\w+)")
_VENDOR_NAME = re.compile(
    r"(?:undeclared identifier|unknown type name|error:) "
    r"'(?:cuda|hip|CUDA|HIP|cu[A-Z]|CU[a-z_]|__nv_|__hip_|nv_|cooperative_groups/)"
)
_INSTALL_HINT = "the manual's page checking.md says how to install it"


@dataclass(frozen=True)
class Compilation:
    """`detail` is the compiler's error, or the reason why nothing was compiled."""

    outcome: Literal["compiled", "failed", "not_compiled"]
    detail: str = ""

    @property
    def sentence(self) -> str:
        if self.outcome == "compiled":
            return f"Compiled for {ARCH} too."
        return f"Not compiled for {ARCH}: {self.detail}."


def installed_hip_tools() -> tuple[HipCompiler | None, Hipify | None]:
    compiler = find_tool(["hipcc", "amdclang++"], "HIPCC_PATH")
    hipify = find_tool(["hipify-perl"], "HIPIFY_PATH")
    return HipCompiler(compiler) if compiler else None, Hipify(hipify) if hipify else None


class GpuCompiler:
    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._compiler, self._hipify = installed_hip_tools()

    def confirm(
        self, checked: Sequence[Checked], plans: Sequence[Plan]
    ) -> list[tuple[Checked, Compilation | None]]:
        """Compiles each variant that has not failed yet. One that the compiler refuses fails."""
        variants = {(p.definition.name, v.name): (p, v) for p in plans for v in p.variants}

        def confirmed(each: Checked) -> tuple[Checked, Compilation | None]:
            plan, variant = variants[each.benchmark, each.name]
            if each.judgement.status == "fail" or not variant.code:
                return each, None
            compilation = self._compile_variant(plan, variant)
            if compilation.outcome == "failed":
                each = replace(each, judgement=_refused(compilation))
            return each, compilation

        return in_parallel([functools.partial(confirmed, each) for each in checked])

    def confirm_program(
        self, checked: Sequence[Checked], program: WholeProgram
    ) -> list[tuple[Checked, Compilation | None]]:
        """Compiles a program in which nothing has failed yet. A refusal fails its host code."""
        if any(each.judgement.status == "fail" for each in checked):
            return [(each, None) for each in checked]
        compilation = self._compile_program(program)
        if compilation.outcome == "failed":
            refused = Checked(HOST_CODE, HOST_CODE, _refused(compilation))
            checked = [*(each for each in checked if each.name != HOST_CODE), refused]
        return [(each, compilation) for each in checked]

    def _compile_program(self, program: WholeProgram) -> Compilation:
        if missing := self._missing_tool(program.is_cuda):
            return missing
        folders = [folder.resolve() for folder in program.include_folders]
        paths = {path for file in program.files for path in with_includes(file.resolve(), folders)}
        files = {path.relative_to(path.anchor).as_posix(): path.read_bytes() for path in paths}
        if not program.is_cuda:
            return self._compile_files(program, files)
        compilation = self._compile_files(program, self._hipified(files))
        if compilation.outcome != "failed" or not self._is_hipify_old:
            return compilation
        # An old hipify leaves newer names, and garbles some launches. Plain renaming does neither.
        return _unless_untranslated(self._compile_files(program, self._renamed(files)))

    def _renamed(self, files: Mapping[str, bytes]) -> dict[str, bytes]:
        assert self._hipify is not None
        return {name: self._hipify.mend(with_hip_names(text))[0] for name, text in files.items()}

    def _hipified(self, files: Mapping[str, bytes]) -> dict[str, bytes]:
        assert self._hipify is not None
        hipified = {}
        with tempfile.TemporaryDirectory() as work:
            write_files(Path(work), files)
            for name, original in files.items():
                text = self._hipify.translate(Path(work), name, _TIMEOUT_S, None).text
                # The line that hipify adds would move every error down by one.
                if text.count(b"\n") > original.count(b"\n"):
                    text = text.removeprefix(b'#include "hip/hip_runtime.h"\n')
                hipified[name] = self._hipify.mend(text)[0]
        return hipified

    def _compile_files(self, program: WholeProgram, files: Mapping[str, bytes]) -> Compilation:
        """Compiles each file without linking, since the program's libraries are not known."""
        with tempfile.TemporaryDirectory() as work:
            write_files(Path(work), files)
            flags = [f"-I{work}{folder.resolve()}" for folder in program.include_folders]
            flags += [f"-D{define}" for define in program.defines]
            flags += ["-c", "-include", "hip/hip_runtime.h"]
            # A C file has no code for the GPU.
            for file in (file for file in program.files if file.suffix != ".c"):
                source = Path(f"{work}{file.resolve()}.hip")
                source.write_bytes(source.with_suffix("").read_bytes())
                finished = self._run(flags, source)
                if not finished.ok:
                    said = finished.text.replace(f"{source}", f"{file}")
                    return self._of_failure(
                        said.replace(f"{work}{Path.cwd()}/", "").replace(work, "")
                    )
        return Compilation("compiled")

    def _compile_variant(self, plan: Plan, variant: PlannedVariant) -> Compilation:
        if missing := self._missing_tool(variant.is_cuda):
            return missing
        assert self._compiler is not None
        try:
            sources = gather(plan, variant, self._hipify, _TIMEOUT_S, None)
            build_for_gpu(
                plan, variant, sources, self._compiler, ARCH, self._cache, _TIMEOUT_S, None
            )
        except CompileError as error:
            compilation = self._of_failure(error.cause)
            is_doubtful = variant.is_cuda and self._is_hipify_old
            return _unless_untranslated(compilation) if is_doubtful else compilation
        except ToolError as error:
            return Compilation("not_compiled", error.cause.partition("\n")[0].rstrip("."))
        return Compilation("compiled")

    def _missing_tool(self, is_cuda: bool) -> Compilation | None:
        if self._compiler is None:
            return Compilation("not_compiled", f"no HIP compiler was found ({_INSTALL_HINT})")
        if is_cuda and self._hipify is None:
            return Compilation("not_compiled", f"hipify-perl was not found ({_INSTALL_HINT})")
        return None

    def _of_failure(self, said: str) -> Compilation:
        errors = [line.strip()[:300] for line in said.splitlines() if "error" in line] or [said]
        missing = _MISSING.search(said)
        if missing and (missing[2] or is_library_header(missing[1]) or "hip/" in missing[1]):
            return Compilation("not_compiled", f"{missing[1] or missing[2]} is not installed")
        if not self._can_compile:
            return Compilation(
                "not_compiled", "this HIP compiler cannot build even an empty kernel"
            )
        return Compilation("failed", "\n".join(errors[:3]))

    @functools.cached_property
    def _is_hipify_old(self) -> bool:
        """Old releases state no version."""
        return self._hipify is not None and not re.search(r"\d\.\d", self._hipify.version)

    @functools.cached_property
    def _can_compile(self) -> bool:
        with tempfile.TemporaryDirectory() as work:
            write_files(Path(work), {"empty.hip": _EMPTY_KERNEL})
            return self._run([], Path(work) / "empty.hip").ok

    def _run(self, flags: Sequence[str], source: Path) -> Finished:
        assert self._compiler is not None
        argv = self._compiler.command(ARCH, flags, str(source), f"{source}.out")
        return process.run(argv, cwd=source.parent, timeout=_TIMEOUT_S)


def _refused(compilation: Compilation) -> Judgement:
    fault = refusal(f"it does not compile for {ARCH}", compilation.detail.split("\n"))
    return judge(Observation(fault))


def _unless_untranslated(compilation: Compilation) -> Compilation:
    """With an old hipify, an error that begins with a vendor's name may be the translation's."""
    first = compilation.detail.partition("\n")[0]
    if compilation.outcome == "failed" and _VENDOR_NAME.search(first):
        reason = "this hipify-perl is too old for it; name a newer one with HIPIFY_PATH"
        return Compilation("not_compiled", f"{reason} ({first})")
    return compilation
