"""The protocol: verify, try unprofiled, time in alternating processes, verify again."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field

from collector.analysis.statistics import welch
from collector.analysis.timing import ProcessTiming, time_process
from collector.collecting.kernel.tensors import make_case
from collector.collecting.options import Progress, RunOptions
from collector.collecting.rocm.programs import Bench, Program, Stage
from collector.model import protocol
from collector.model.errors import CrashError, TimedOutError, ToolError
from collector.model.manifest import Telemetry, Verification
from collector.model.plan import Plan
from collector.model.profile import Profile, Recording, Repeat
from collector.profiles.recording import assemble
from collector.toolchain.profiler import Profiler
from collector.toolchain.smi import Smi

MAX_RETRIES = 2


@dataclass(frozen=True)
class Invocation:
    """One run under the profiler. `files` is all that it wrote; `repeat` is what is timed."""

    files: Sequence[Profile]
    recording: Recording
    repeat: Repeat
    timing: ProcessTiming


@dataclass
class Measurement:
    program: Program
    verifications: list[Verification] = field(default_factory=list)
    invocations: list[Invocation] = field(default_factory=list)
    kernels: tuple[str, ...] = ()
    telemetry: list[Telemetry] = field(default_factory=list)
    retried: list[int] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.program.variant.name

    @property
    def failed(self) -> bool:
        return any(check.failures for check in self.verifications)

    def log_medians(self) -> list[float]:
        return [math.log(invocation.timing.time_ns) for invocation in self.invocations]


@dataclass(frozen=True)
class Protocol:
    plan: Plan
    bench: Bench
    profiler: Profiler
    smi: Smi | None
    options: RunOptions
    progress: Progress

    def measure(self, programs: Sequence[Program]) -> list[Measurement]:
        measurements = [Measurement(program) for program in programs]
        self._verify(measurements, "before")
        # A wrong variant gets no figure, so no paid time goes into timing it.
        timed = [measurement for measurement in measurements if not measurement.failed]
        for measurement in timed:
            self._try_unprofiled(measurement)
        rounds = 0
        while timed and self._needs_more(timed, rounds):
            rounds += 1
            for measurement in timed:
                self._profile_patiently(measurement, rounds)
        if self.smi and timed and (reading := self.smi.telemetry()):
            timed[-1].telemetry.append(reading)
        self._verify(timed, "after")
        return measurements

    def _say(self, text: str) -> None:
        self.progress.step(f"{self.plan.definition.name}: {text}")

    def _verify(self, measurements: Sequence[Measurement], stage: Stage) -> None:
        case = None
        if any(measurement.program.variant.launches for measurement in measurements):
            self._say(f"computing the reference, {stage} timing")
            case = make_case(self.plan, protocol.SEEDS[stage])
            case.write_inputs(self.bench.work / "inputs")
        for measurement in measurements:
            variant = measurement.program.variant
            if variant.launches or "verify" in variant.commands:
                self._say(f"verifying {variant.name}, {stage} timing")
            if verification := measurement.program.verify(stage, case):
                measurement.verifications.append(verification)

    def _try_unprofiled(self, measurement: Measurement) -> None:
        """A program that aborts can hang the profiler. amd-smi is read here, not while timing."""
        self._say(f"trying {measurement.name} without the profiler")
        readings: list[Telemetry] = []

        def sample() -> None:
            if self.smi and len(readings) < 20 and (reading := self.smi.telemetry()):
                readings.append(reading)

        program = measurement.program
        self.bench.run(program.command(), program.cwd, sample if self.smi else None).require(
            f"{self.plan.definition.name}/{measurement.name}, run without the profiler,",
            "The fault is in the program, not the profiler. If it is only slow, raise --timeout.",
            CrashError,
        )
        if readings:
            busiest = max(
                readings, key=lambda r: (bool(r.throttled), r.power_w or r.clock_mhz or 0)
            )
            measurement.telemetry.append(busiest)

    def _needs_more(self, timed: Sequence[Measurement], rounds: int) -> bool:
        if rounds < self.options.repeats or rounds >= self.options.max_repeats:
            return rounds < self.options.repeats
        # It stops on the interval's width, never on the verdict, which would bias it.
        spreads = [welch(timed[0].log_medians(), other.log_medians()) for other in timed[1:]]
        return any(s is None or s.half_width > protocol.TIGHT_INTERVAL for s in spreads)

    def _profile_patiently(self, measurement: Measurement, round_: int) -> None:
        """One lost timestamp must not cost a whole benchmark. A hang is too dear to try again."""
        try:
            self._profile(measurement, round_)
        except ToolError as error:
            if isinstance(error, TimedOutError) or len(measurement.retried) >= MAX_RETRIES:
                raise
            self.progress.warn(f"Trying that process again. {error.cause.splitlines()[0]}")
            measurement.retried.append(round_)
            self._profile(measurement, round_)

    def _profile(self, measurement: Measurement, round_: int) -> None:
        extra = round_ > self.options.repeats
        limit = f"up to {self.options.max_repeats}" if extra else self.options.repeats
        self._say(f"timing {measurement.name}, process {round_} of {limit}")
        program = measurement.program
        folder = self.bench.work / "profiles" / measurement.name / str(round_)
        shutil.rmtree(folder, ignore_errors=True)
        files = self.profiler.profile(
            program.command(),
            folder,
            cwd=program.cwd,
            env=self.bench.env,
            timeout=self.bench.timeout,
            log=self.bench.log,
        )
        recording = assemble(str(folder), files)
        # However many processes one command starts, they are one repeat.
        repeat = tuple(profile for profile in recording.profiles() if profile.has_launches)
        kernels = program.counted_kernels(repeat)
        measurement.kernels = measurement.kernels or kernels
        timing = time_process(
            repeat, measurement.kernels, program.variant.warmup, program.launches()
        )
        measurement.invocations.append(Invocation(files, recording, repeat, timing))
