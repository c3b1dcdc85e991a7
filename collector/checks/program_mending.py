"""The runs of a whole program that `--fix` adds: to find edits, and to confirm them at 32 lanes."""

from collections.abc import Sequence
from dataclasses import replace

from collector.checks.judge import HARM_OF_A_PATCH, Checked
from collector.checks.mending import Mender, may_be_mended, new_refusal
from collector.checks.program_observations import ProgramRuns
from collector.checks.program_runs import ProgramRunner
from collector.executor.building import CUDA_WARP, CpuBuilder, CpuJob
from collector.executor.diagnostics import Diagnostic
from collector.executor.variant_runs import Executor


def with_mendings(
    entries: Sequence[Checked],
    runner: ProgramRunner,
    runs: ProgramRuns,
    job: CpuJob,
    executor: Executor,
) -> list[Checked]:
    mender, found = Mender(executor.builder, executor.timeout), list(entries)
    mended: list[str] = []
    for index, each in enumerate(entries):
        if runs.wide and may_be_mended(each.judgement):
            mending = mender.mend(runner.subject(runs, job, each.launch, mended))
            found[index] = replace(each, mending=mending)
            mended = [*mended, each.name] if mending.is_right else mended
    return found


def harm_of_patch(
    runner: ProgramRunner, runs: ProgramRuns, job: CpuJob, builder: CpuBuilder
) -> Diagnostic | None:
    """`runs` are of the patched program. It must compile, and be the original at 32 lanes."""
    unpatched = replace(job, replaced={})
    for patched in (run.execution.binary for run in (runs.first, runs.wide) if run):
        if refusal := new_refusal(builder.build(unpatched, patched.wavefront), patched):
            return refusal
    original = builder.build(unpatched, CUDA_WARP)
    if runner.repeats(runs, original):
        return None
    return Diagnostic(HARM_OF_A_PATCH, "with the patch, the results at 32 lanes are not the same")
