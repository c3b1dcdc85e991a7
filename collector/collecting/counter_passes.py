"""Counter passes. They can hang, so they start only once the times are stored and committed."""

from collections.abc import Sequence

from collector.collecting.options import Progress
from collector.collecting.programs import Program
from collector.collecting.raw_files import store_profile
from collector.collecting.tensors import make_case
from collector.model import protocol
from collector.model.errors import ToolError
from collector.model.manifest import VariantRecord
from collector.profiles.recording import assemble
from collector.store.drafts import Draft, draft_run
from collector.store.project import Project
from collector.store.runs import Run
from collector.toolchain.profiler import COUNTER_PASSES, Profiler


def collect_counters(
    project: Project,
    timed: Run,
    programs: Sequence[Program],
    profiler: Profiler,
    progress: Progress,
) -> Run:
    """A run of its own, since the timed run is immutable. A failed pass leaves its counters out."""
    plan, inputs = programs[0].plan, programs[0].bench.work / "inputs"
    if plan.benchmark.has_sources and not inputs.exists():
        make_case(plan, protocol.SEEDS["before"]).write_inputs(inputs)
    passes = list(COUNTER_PASSES)
    with draft_run(project) as draft:
        variants = [
            VariantRecord(
                name=record.name,
                kind=record.kind,
                kernels=record.kernels,
                launches=program.launches(for_counters=True),
                counter_files=_passes(draft, program, passes, profiler, progress),
            )
            if not record.is_wrong
            else VariantRecord(name=record.name, kind=record.kind)
            for program, record in zip(programs, timed.manifest.variants, strict=True)
        ]
        shared = ("kernel", "data_source", "origin", "series", "device", "params", "cache", "tools")
        return draft.publish(
            **{key: getattr(timed.manifest, key) for key in shared},
            purpose="counters",
            extends=timed.id,
            variants=variants,
        )


def _passes(
    draft: Draft,
    program: Program,
    passes: list[tuple[str, ...]],
    profiler: Profiler,
    progress: Progress,
) -> tuple[str, ...]:
    """A pass that fails is taken out of `passes`: its time-out is not worth paying twice."""
    bench, name = program.bench, program.variant.name
    files = []
    for counters in list(passes):
        number = COUNTER_PASSES.index(counters) + 1
        progress.step(f"{program.plan.definition.name}: counters of {name}, pass {number}")
        folder = bench.work / "counters" / name / str(number)
        try:
            profiles = profiler.profile(
                program.command(for_counters=True),
                folder,
                cwd=program.cwd,
                env=bench.env,
                timeout=bench.timeout,
                log=bench.log,
                counters=counters,
            )
        except ToolError as error:
            progress.warn(
                f"{', '.join(counters)} are unavailable; the times are safe. {error.cause}"
            )
            passes.remove(counters)
            continue
        for index, profile in enumerate(assemble(str(folder), profiles).counter_passes):
            path = f"raw/{name}/pass{number}.{index}_counter_collection.csv"
            files.append(store_profile(draft, profile, path, "counters"))
    return tuple(files)
