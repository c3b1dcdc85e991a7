"""Runs many benchmarks so that one's failure never costs another's result."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from collector.collecting.backend import Backend, Stored
from collector.collecting.options import Progress, RunOptions
from collector.collecting.rocm.backend import RocmBackend
from collector.collecting.simulated.backend import SimulatedBackend
from collector.model import units
from collector.model.errors import CollectorError, InputError, ToolError, machine_error
from collector.model.plan import Plan
from collector.store.project import Project
from collector.toolchain.gpus import NoGpuError, select_gpu, visible_gpus

T = TypeVar("T")
_FORCED = {"true": "rocm", "1": "rocm", "false": "simulated", "0": "simulated", "": "auto"}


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
    backend: Backend, plans: Sequence[Plan], project: Project, resuming: bool
) -> Iterator[Stored | Failed]:
    """Each outcome as soon as it is known. Counters wait until every time is safe."""

    def attempt(plan: Plan, work: Callable[..., T], *more: object) -> T | Failed:
        try:
            return work(plan, *more)
        except CollectorError as error:
            return Failed(plan, error)
        except (OSError, MemoryError) as error:
            failure = machine_error(error)
            remedy = f"{failure.remedy} `collect run --resume` does only what is missing."
            return Failed(
                plan, ToolError(f"{failure.cause}\nLogs: {project.root}/.collect/logs", remedy)
            )

    earlier = [attempt(plan, backend.stored, resuming) for plan in plans]
    backend.prepare([plan for plan, run in zip(plans, earlier, strict=True) if run is None])
    timed = []
    for plan, found in zip(plans, earlier, strict=True):
        outcome = found or attempt(plan, backend.collect)
        if isinstance(outcome, Failed):
            yield outcome
        else:
            timed.append((plan, outcome))
            yield Stored(outcome, is_new=found is None)
    for plan, run in timed:
        if counted := attempt(plan, backend.counters, run):
            yield counted


@dataclass(frozen=True)
class BatchJob:
    """One plan, measured wherever the job lands. It stores, and leaves git to its submitter."""

    backend: str
    project: Project
    options: RunOptions
    plan: Plan
    resuming: bool

    @property
    def name(self) -> str:
        return f"{self.plan.definition.name} {units.parameters(self.plan.params)}".strip()

    def __call__(self, gpu: int | None, progress: Progress) -> list[Stored | Failed]:
        options = dataclasses.replace(self.options, gpu=gpu)
        backend = choose_backend(self.backend, self.project, options, progress)
        return list(run_batch(backend, [self.plan], self.project, self.resuming))
