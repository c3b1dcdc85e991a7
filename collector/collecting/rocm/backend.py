"""The back end that measures on an AMD GPU."""

import contextlib
import functools
import platform
import shlex
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from collector.collecting import definitions
from collector.collecting.backend import Stored
from collector.collecting.kernel.builds import BINARY, Build, build_for_gpu, in_parallel
from collector.collecting.kernel.host_program import HOST_FILE, host_source, timing_arguments
from collector.collecting.kernel.sources import gather
from collector.collecting.options import Progress, RunOptions
from collector.collecting.privacy import Scrubber, recorded_environment
from collector.collecting.rocm import recording
from collector.collecting.rocm.counter_passes import CounterCollector, is_complete
from collector.collecting.rocm.measuring import Measurement, Protocol
from collector.collecting.rocm.programs import (
    Bench,
    CommandProgram,
    KernelProgram,
    Program,
)
from collector.collecting.workspace import gpu_workspace, new_log
from collector.model import units
from collector.model.errors import CollectorError, InputError
from collector.model.hardware import identify
from collector.model.manifest import CacheMode
from collector.model.plan import Plan, PlannedVariant
from collector.model.version import __version__
from collector.store import benchmarks
from collector.store.drafts import draft_run
from collector.store.project import Project
from collector.store.runs import Run, intact_runs
from collector.toolchain.compiler import Compiler
from collector.toolchain.discovery import rocm_version
from collector.toolchain.gpus import Selection
from collector.toolchain.hipify import Hipify
from collector.toolchain.profiler import COUNTER_PASSES, Profiler
from collector.toolchain.smi import Smi


class RocmBackend:
    def __init__(
        self, project: Project, selection: Selection, options: RunOptions, progress: Progress
    ) -> None:
        self.project, self.selection = project, selection
        self.options, self.progress = options, progress
        self.profiler = Profiler.find()
        self.device = identify(selection.gpu, project.settings.table)
        self._builds: dict[tuple[object, ...], Build | CollectorError] = {}
        self._counters = CounterCollector(project, self.profiler, progress)
        self._logs: dict[str, Path] = {}

    # Found only when first needed: a user's own command needs neither.
    @cached_property
    def compiler(self) -> Compiler:
        return Compiler.find()

    @cached_property
    def hipify(self) -> Hipify:
        return Hipify.find(self.options.hipify)

    @cached_property
    def smi(self) -> Smi | None:
        return Smi.find(self.selection.gpu)

    def describe(self, plan: Plan) -> list[str]:
        commands: list[Sequence[str]] = []
        for variant in plan.variants:
            commands += [variant.commands[s] for s in ("build", "verify") if s in variant.commands]
            app = list(variant.commands.get("run", ()))
            if variant.spec.source:
                commands += (
                    [self.hipify.command(variant.spec.source)] if variant.spec.is_cuda else []
                )
                arch, flags = self.selection.gpu.arch, plan.benchmark.flags
                commands.append(self.compiler.command(arch, flags, HOST_FILE, BINARY))
                app = [
                    f"./{BINARY}",
                    *timing_arguments(plan, variant, self.options.cache == "cold"),
                ]
            for counters in ((), *COUNTER_PASSES) if self.options.counters else ((),):
                commands.append(self.profiler.command(app, Path("PROFILE_FOLDER"), counters))
        return [shlex.join(command) for command in commands]

    def stored(self, plan: Plan, resuming: bool) -> Run | None:
        """The newest run of this very measurement, with at least the repeats asked for."""
        if not resuming:
            return None
        wanted = (
            self.device.live_label,
            benchmarks.fingerprint(plan.definition),
            dict(plan.params),
            self._cache_mode(plan),
            self.options.series,
        )
        for run in reversed(intact_runs(self.project, plan.definition.name)):
            m = run.manifest
            is_same = (m.data_source, m.definition, m.params, m.cache, m.series) == wanted
            is_enough = all(
                len(v.processes) >= self.options.repeats or v.failures for v in m.variants
            )
            if is_same and is_enough and m.purpose == self.options.purpose:
                tools = self._tools(plan)
                if all(m.tools.get(k) == tools.get(k) for k in ("rocm", "profiler", "compiler")):
                    return run
        return None

    def prepare(self, plans: Sequence[Plan]) -> None:
        wanted = [
            (plan, variant)
            for plan in plans
            for variant in plan.variants
            if variant.launches and _build_id(plan, variant) not in self._builds
        ]
        # A binary takes its sizes at run time, so a sweep compiles once.
        wanted = list({_build_id(*pair): pair for pair in wanted}.values())
        if wanted:
            self.progress.step(
                f"compiling {units.counted(len(wanted), 'kernel')} for {self.selection.gpu.arch}"
            )
        builds = in_parallel([functools.partial(self._try_build, *pair) for pair in wanted])
        self._builds |= {_build_id(*pair): b for pair, b in zip(wanted, builds, strict=True)}

    def collect(self, plan: Plan) -> Run:
        definition = benchmarks.fingerprint(plan.definition)
        with self._on_the_gpu(plan) as programs:
            if self.smi and (others := self.smi.process_count()):
                self.progress.warn(f"{others} other processes use this GPU; times will suffer.")
            bench = programs[0].bench
            protocol = Protocol(plan, bench, self.profiler, self.smi, self.options, self.progress)
            return self._store(plan, protocol.measure(programs), definition)

    def counters(self, plan: Plan, timed: Run) -> Stored | None:
        if not self.options.counters:
            return None
        for run in intact_runs(self.project, plan.definition.name):
            if run.manifest.extends == timed.id and is_complete(run):
                return Stored(run, is_new=False)
        self.prepare([plan])
        with self._on_the_gpu(plan) as programs:
            return Stored(self._counters.collect(timed, programs), is_new=True)

    @contextlib.contextmanager
    def _on_the_gpu(self, plan: Plan) -> Iterator[list[Program]]:
        with gpu_workspace(self.project, self.selection.gpu, self.progress) as work:
            cold = self.options.cache == "cold"
            bench = Bench(work, self.selection.env, self.options.timeout, self._log(plan), cold)
            yield self._programs(plan, bench)

    def _log(self, plan: Plan) -> Path:
        name = plan.definition.name
        return self._logs.setdefault(name, new_log(self.project, name))

    def _try_build(self, plan: Plan, variant: PlannedVariant) -> Build | CollectorError:
        timeout, log = self.options.timeout, self._log(plan)
        try:
            hipify = self.hipify if variant.spec.is_cuda else None
            sources = gather(plan, variant, hipify, max(timeout, 60), log)
            for warning in sources.warnings:
                self.progress.warn(f"hipify, {plan.definition.name}/{variant.name}: {warning}")
            cache, arch = self.project.scratch("builds"), self.selection.gpu.arch
            return build_for_gpu(plan, variant, sources, self.compiler, arch, cache, timeout, log)
        except CollectorError as error:
            return error

    def _programs(self, plan: Plan, bench: Bench) -> list[Program]:
        programs: list[Program] = []
        built = []
        for variant in plan.variants:
            if variant.launches:
                build = self._builds[_build_id(plan, variant)]
                if isinstance(build, CollectorError):
                    raise build
                programs.append(KernelProgram(plan, variant, bench, build))
            else:
                program = CommandProgram(plan, variant, bench)
                if "build" in variant.commands:
                    self.progress.step(f"{plan.definition.name}: building {variant.name}")
                built.append((program, program.build()))
                programs.append(program)
        for program, files in built:
            if "build" in program.variant.commands and program.named_files() != files:
                raise InputError(
                    f"{plan.definition.file}: a later variant's build replaces the program of "
                    f"{program.variant.name}, so both would time the same code.",
                    "Variants run in turn: give each build its own output file.",
                )
        return programs

    def _cache_mode(self, plan: Plan) -> CacheMode:
        return self.options.cache if plan.benchmark.has_sources else "uncontrolled"

    def _tools(self, plan: Plan) -> dict[str, str]:
        tools = {
            "kernel-evidence": __version__,
            "rocm": rocm_version(self.profiler.path) or self.profiler.rocm_version,
            "profiler": self.profiler.version,
            "compiler": self.compiler.version if plan.benchmark.has_sources else None,
            "hipify": self.hipify.version if any(v.spec.is_cuda for v in plan.variants) else None,
            "os": f"{platform.system()} {platform.release()} {platform.machine()}",
        }
        return {name: version for name, version in tools.items() if version}

    def _store(
        self, plan: Plan, measurements: list[Measurement], definition: dict[str, str]
    ) -> Run:
        scrub = Scrubber(self.project.root)
        generation = self.profiler.generation
        recordings = [i.recording for m in measurements for i in m.invocations]
        warnings = [w.partition("/profiles/")[2] or w for r in recordings for w in r.warnings]
        warnings += [
            f"The profiler failed on process {round_} of {m.name}, which was run again."
            for m in measurements
            for round_ in m.retried
        ]
        with draft_run(self.project) as draft:
            definitions.store_definition(draft, plan, scrub)
            device, device_file = recording.store_device(
                draft, measurements, self.selection.gpu, self.project.settings.table
            )
            described = {
                **definitions.plan_fields(plan, self.options.note),
                "tools": self._tools(plan),
                "environment": recorded_environment(self.selection.env),
                "warnings": tuple(warnings[:5]),
            }
            return draft.publish(
                **scrub(described),
                purpose=self.options.purpose,
                data_source=device.live_label,
                origin="collected",
                series=self.options.series,
                device=device,
                device_file=device_file,
                cache=self._cache_mode(plan),
                variants=[
                    recording.store_variant(draft, m, generation, scrub) for m in measurements
                ],
                definition=definition,
            )


def _build_id(plan: Plan, variant: PlannedVariant) -> tuple[object, ...]:
    return plan.definition.folder, variant.spec.source, host_source(plan, variant, "")
