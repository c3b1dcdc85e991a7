"""`collect check FILE`: runs a program's own main at 32 lanes and at 64, and compares them."""

import functools
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from collector.benchmarks.plan import Plan, PlannedVariant
from collector.builds.compiling import in_parallel
from collector.builds.sources import gather, write_files
from collector.checks.gpu_compiling import Compilation, compile_program
from collector.checks.judge import Checked, Judgement, Observation, judge, worst
from collector.checks.program_entries import HOST_CODE, entries_of
from collector.checks.program_observations import ProgramRuns
from collector.executor.building import CUDA_WARP, WAVEFRONT, CpuBinary, CpuBuilder, CpuJob
from collector.executor.compile_errors import BuildError
from collector.executor.diagnostics import Diagnostic, Place
from collector.executor.launch_records import ProgramRun
from collector.executor.overlaying import Overlay
from collector.model import units

SOURCE_SUFFIXES = (".cu", ".hip", ".cpp", ".cc", ".cxx", ".c")


@dataclass(frozen=True)
class WholeProgram:
    files: Sequence[Path]
    include_folders: Sequence[Path] = ()
    defines: Sequence[str] = ()
    arguments: Sequence[str] = ()
    working_folder: Path = Path()
    stdin: IO[bytes] | None = None

    @property
    def job(self) -> CpuJob:
        flags = (*(f"-I{f}" for f in self.include_folders), *(f"-D{d}" for d in self.defines))
        return CpuJob(Path.cwd(), tuple(map(str, self.files)), flags, self.is_cuda, True)

    @property
    def is_cuda(self) -> bool:
        texts = (file.read_bytes() for file in self.files)
        is_hip = any(b"hip/hip_runtime" in text for text in texts)
        return any(file.suffix == ".cu" for file in self.files) or not (
            is_hip or any(f.suffix == ".hip" for f in self.files)
        )


@dataclass(frozen=True)
class ProgramCheck:
    kernels: list[Checked]
    not_launched: tuple[str, ...] = ()


def check_program(
    program: WholeProgram, cache: Path, timeout: float, wavefront: int
) -> ProgramCheck:
    builder = CpuBuilder(cache)
    widths = dict.fromkeys((CUDA_WARP, wavefront))
    try:
        binaries = in_parallel(
            [functools.partial(_build, builder, program, w, wavefront) for w in reversed(widths)]
        )[::-1]
    except BuildError as error:
        return ProgramCheck([Checked(HOST_CODE, HOST_CODE, judge(Observation(error.diagnostic)))])
    with tempfile.TemporaryDirectory() as work:
        overlay = Overlay(
            builder.runtime.overlay(), Path(work), program.working_folder, program.stdin
        )
        by_width = dict(zip(widths, binaries, strict=True))
        runner = _Runner(program.arguments, by_width, overlay, timeout)
        checked = entries_of(runner.runs(wavefront))
    if wavefront == WAVEFRONT and all(each.judgement.status != "fail" for each in checked):
        checked = _with_compilation(checked, compile_program(binaries[-1]))
    launched = {each.name for each in checked}
    return ProgramCheck(checked, tuple(k for k in binaries[-1].kernels if k not in launched))


def check_program_variant(
    plan: Plan, variant: PlannedVariant, cache: Path, timeout: float, wavefront: int
) -> Judgement:
    """Checks a variant that is a whole program. Its verdict is that of its worst kernel."""
    sources = gather(plan, variant, None, timeout, None)
    with tempfile.TemporaryDirectory() as root:
        write_files(Path(root), sources.compiled)
        program = WholeProgram(
            [Path(root, sources.entry)],
            [Path(root, flag[2:]) for flag in sources.flags if flag.startswith("-I")],
            [flag[2:] for flag in sources.flags if flag.startswith("-D")],
            variant.commands["run"][1:],
            plan.definition.folder,
        )
        kernels = check_program(program, cache, timeout, wavefront).kernels
    found = worst(kernels)
    if found.judgement.status == "pass":
        summary = f"no fault shows in its {units.counted(len(kernels), 'kernel')}"
        return Judgement("pass", Diagnostic("right", summary))
    diagnostic = _relative_to(root, found.judgement.diagnostic).under(f"in {found.name}")
    return replace(found.judgement, diagnostic=diagnostic)


def _with_compilation(checked: Sequence[Checked], compilation: Compilation) -> list[Checked]:
    """A refusal of code that did not run fails the program as a whole."""
    if compilation.fault:
        refused = Checked(HOST_CODE, HOST_CODE, judge(Observation(compilation.fault)))
        checked = [*(each for each in checked if each.name != HOST_CODE), refused]
    return [replace(each, compilation=compilation) for each in checked]


def _relative_to(root: str, found: Diagnostic) -> Diagnostic:
    """Names files as the benchmark does, and not by the temporary folder of their copies."""

    def moved(place: Place | None) -> Place | None:
        if place and (file := Path(place.file).resolve()).is_relative_to(Path(root).resolve()):
            return Place(str(file.relative_to(Path(root).resolve())), place.line)
        return place

    output = found.output.replace(f"{root}/", "")
    return replace(found, symptom=moved(found.symptom), cause=moved(found.cause), output=output)


def _build(builder: CpuBuilder, program: WholeProgram, width: int, wavefront: int) -> CpuBinary:
    try:
        return builder.build(program.job, width)
    except BuildError as error:
        if width == wavefront:
            raise
        summary = f"it does not compile at {width} lanes, so there is nothing to compare it with"
        found = error.diagnostic
        raise BuildError(
            Diagnostic("unsupported", summary, found.symptom, output=found.output)
        ) from None


class _Runner:
    """Makes the runs of a program that its judgement needs: at most seven."""

    def __init__(
        self,
        arguments: Sequence[str],
        binaries: Mapping[int, CpuBinary],
        overlay: Overlay,
        timeout: float,
    ) -> None:
        self._arguments, self._binaries = arguments, binaries
        self._overlay, self._timeout = overlay, timeout

    def runs(self, wavefront: int) -> ProgramRuns:
        first = self._run(CUDA_WARP)
        is_wide = wavefront != CUDA_WARP and bool(first.launches or first.host_fault)
        jobs: list[Callable[[], ProgramRun]] = [
            lambda: self._run(CUDA_WARP, follow=True, reverse=True)
        ]
        if is_wide:
            jobs.append(lambda: self._run(wavefront, follow=True))
        backward, wide, *_ = (
            [*in_parallel(jobs), None] if first.launches or is_wide else (first, None)
        )
        assert backward is not None
        backward_alone = wide_alone = unordered = None
        if backward.differs:
            backward_alone = self._run(CUDA_WARP, follow=True, reverse=True, keep_own=True)
            unordered = self._list_unordered_outputs(backward)
            if wide and wide.differs:
                wide = self._run(wavefront, follow=True, unordered=unordered)
        if wide and wide.differs:
            wide_alone = self._run(wavefront, follow=True, keep_own=True, unordered=unordered)
        adapts = bool(wide and (wide.is_reshaped or wide.asks_for_the_wave_size))
        dirty = None
        if any(launch.unwritten_read for launch in first.launches.values()):
            dirty = self._run(CUDA_WARP, follow=True, keep_own=True, garbage=True)
        runs = ProgramRuns(first, backward, backward_alone, wide, wide_alone, adapts, dirty)
        if runs.file_difference:
            # Only a run that comes last shows all that changes with time, such as a date.
            return replace(runs, backward=self._run(CUDA_WARP, follow=True, reverse=True))
        return runs

    def _list_unordered_outputs(self, backward: ProgramRun) -> Path:
        """Lists the outputs that depend on the order of threads, for a wide run to pass over."""
        file = self._overlay.work / "unordered.txt"
        file.write_text(
            "".join(
                f"{number} {each.buffer} {int(each.holds_the_same_values)}\n"
                for number, launch in backward.launches.items()
                for each in launch.mismatches
            )
        )
        return file

    def _run(self, wavefront: int, **settings: object) -> ProgramRun:
        return self._overlay.run(
            self._binaries[wavefront],
            self._arguments,
            self._timeout,
            races=True,
            record=self._overlay.work / "record",
            seconds=self._timeout,
            **settings,
        )
