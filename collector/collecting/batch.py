"""Runs many benchmarks so that one's failure never costs another's result."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from collector.collecting.backend import Backend
from collector.collecting.committing import commit
from collector.collecting.options import Progress, RunOptions
from collector.collecting.rocm import RocmBackend
from collector.collecting.simulated import SimulatedBackend
from collector.model.errors import CollectorError, InputError, ToolError, machine_error
from collector.model.plan import Plan
from collector.store.project import Project
from collector.store.runs import Run
from collector.toolchain.gpus import NoGpuError, select_gpu, visible_gpus

_FORCED = {"true": "rocm", "1": "rocm", "false": "simulated", "0": "simulated", "": "auto"}


@dataclass(frozen=True)
class Stored:
    run: Run
    is_new: bool


@dataclass(frozen=True)
class Failed:
    plan: Plan
    error: CollectorError


def choose_backend(
    choice: str, project: Project, options: RunOptions, progress: Progress
) -> Backend:
    """A GPU that cannot be used is an error, never a reason to simulate."""
    if choice == "auto":
        forced = os.environ.get("ROCM_AVAILABLE", "")
        if forced.strip().lower() not in _FORCED:
            raise InputError(
                f"ROCM_AVAILABLE is '{forced}'.", "Set it to true or false, or unset it."
            )
        choice = _FORCED[forced.strip().lower()]
    reason = "The simulator was chosen."
    if choice != "simulated":
        try:
            selection = select_gpu(visible_gpus(project.settings.table), options.gpu)
            backend = RocmBackend(project, selection, options, progress)
            progress.step(f"measuring on {backend.device.name}, as {backend.device.live_label}")
            return backend
        except NoGpuError as error:
            if choice == "rocm":
                raise
            reason = error.cause
    progress.warn(
        f"{reason} NOTHING IS MEASURED: every figure below is simulated, and labelled so."
    )
    return SimulatedBackend(project, options, progress)


def run_batch(
    backend: Backend,
    plans: Sequence[Plan],
    project: Project,
    progress: Progress,
    *,
    resuming: bool,
    committing: bool,
) -> Iterator[Stored | Failed]:
    done = {id(plan): backend.stored(plan, resuming) for plan in plans}
    backend.prepare([plan for plan in plans if not done[id(plan)]])
    for plan in plans:
        try:
            for run in done[id(plan)] or backend.collect(plan, resuming):
                refused = None
                if committing and run.manifest.is_live:
                    try:
                        commit(project, run, progress)
                    except ToolError as error:
                        refused = Failed(plan, error)
                yield Stored(run, is_new=not done[id(plan)])
                if refused:
                    yield refused
        except CollectorError as error:
            yield Failed(plan, error)
        except (OSError, MemoryError) as error:
            failure = machine_error(error)
            remedy = f"{failure.remedy} `collect run --resume` does only what is missing."
            yield Failed(
                plan, ToolError(f"{failure.cause}\nLogs: {project.root}/.collect/logs", remedy)
            )
