"""Measures candidates under the protocol used for publishing, into a scratch store."""

import dataclasses
import hashlib
import json
import math
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from collector.collecting.backend import Backend
from collector.collecting.batch import choose_backend
from collector.collecting.options import Progress, RunOptions
from collector.collecting.privacy import Scrubber
from collector.collecting.simulated.backend import SimulatedBackend
from collector.model import units
from collector.model.errors import CompileError, CrashError, InputError
from collector.model.plan import Plan, make_plan
from collector.model.record import Record
from collector.model.tuning import Outcome, Setting
from collector.store.project import Project
from collector.tuning.self_timed import SelfTimedBackend
from collector.tuning.space import Space

MAX_BLOCK_THREADS = 1024
# What a compiler or the device says of a launch that can never run.
_BEYOND_THE_DEVICE = ("local memory", "invalid configuration", "invalid argument", "of LDS")


class Attempt(Record):
    """`run` is a folder in the scratch store, and is None where nothing could be measured."""

    outcome: Outcome
    message: str | None = None
    run: str | None = None


@dataclass(frozen=True)
class Searching:
    """What every job of one search shares. `folder` holds its journal and scratch store."""

    project: Project
    space: Space
    backend: str
    options: RunOptions
    folder: Path

    def journal_file(self, candidates: tuple[Setting, ...], shape: Setting) -> Path:
        digest = hashlib.sha256(json.dumps([candidates, shape]).encode()).hexdigest()[:20]
        return self.folder / f"{digest}.json"

    def recorded(self, candidates: tuple[Setting, ...], shape: Setting) -> Attempt | None:
        file = self.journal_file(candidates, shape)
        return Attempt.model_validate_json(file.read_bytes()) if file.exists() else None


@dataclass(frozen=True)
class TrialJob:
    """One candidate at its shapes; or the default and a winner, in turn on one GPU."""

    searching: Searching
    candidates: tuple[Setting, ...]
    shapes: tuple[Setting, ...]

    @property
    def name(self) -> str:
        return " against ".join(map(units.parameters, reversed(self.candidates)))

    def missing(self) -> list[Setting]:
        return [s for s in self.shapes if not self.searching.recorded(self.candidates, s)]

    def __call__(self, gpu: int | None, progress: Progress) -> None:
        searching = self.searching
        scratch = Project(searching.project.root, searching.folder)
        options = dataclasses.replace(searching.options, gpu=gpu)
        layout = searching.space.tuning.self_timed
        quiet = _WarningsOnly(progress)
        backend = (
            SelfTimedBackend(scratch, layout, options, quiet)
            if layout
            else choose_backend(searching.backend, scratch, options, quiet)
        )
        if isinstance(backend, SimulatedBackend) and not searching.space.variant.model:
            raise InputError(
                f"{searching.space.variant.name} has no `model`, so it cannot be simulated.",
                "Give it one, or tune on a GPU.",
            )
        for shape in self.missing():
            with tempfile.TemporaryDirectory(dir=searching.folder) as work:
                attempt = self._attempt(backend, shape, Path(work))
                message = Scrubber(searching.project.root)(attempt.message)
                written = Path(work) / "attempt.json"
                written.write_text(
                    attempt.model_copy(update={"message": message}).model_dump_json()
                )
                written.replace(searching.journal_file(self.candidates, shape))

    def _attempt(self, backend: Backend | SelfTimedBackend, shape: Setting, work: Path) -> Attempt:
        """A fault of the machine or of the benchmark's scripts is no outcome: it stops the job."""
        for candidate in self.candidates:
            if broken := self.searching.space.broken_constraint(candidate, shape):
                return Attempt(outcome="invalid", message=f"It breaks the constraint {broken}.")
        try:
            plan = self._plan(shape, work)
        except InputError as error:
            return Attempt(outcome="invalid", message=_first_lines(error.cause))
        try:
            backend.prepare([plan])
            run = backend.collect(plan)
        except InputError as error:
            # The simulator refuses in this way a launch that the device would.
            if not isinstance(backend, SimulatedBackend):
                raise
            return Attempt(outcome="invalid", message=_first_lines(error.cause))
        except (CompileError, CrashError) as error:
            outcome: Outcome = "did_not_compile" if isinstance(error, CompileError) else "crashed"
            return Attempt(outcome=outcome, message=_first_lines(error.cause))
        failures = run.manifest.variants[-1].failures
        return Attempt(
            outcome=_outcome_of(failures),
            message=failures[0] if failures else None,
            run=run.folder.relative_to(self.searching.folder).as_posix(),
        )

    def _plan(self, shape: Setting, work: Path) -> Plan:
        space = self.searching.space
        benchmark = space.definition.benchmark
        check = {key: sizes for key, sizes in benchmark.check.items() if key not in space.default}
        alone = benchmark.model_copy(update={"variants": (space.variant,), "check": check})
        definition = dataclasses.replace(space.definition, benchmark=alone)
        plans = [make_plan(definition, {**space.fixed, **shape, **c}) for c in self.candidates]
        variants = []
        for plan, name in zip(plans, ("default", "winner"), strict=False):
            (variant,) = plan.variants
            for launch in variant.launches:
                if (threads := math.prod(launch.block)) > MAX_BLOCK_THREADS:
                    raise InputError(f"A block of {threads:,} threads is over the device's 1,024.")
            if variant.spec.command:
                # Builds happen in a copy, so the user's folder is never written to.
                ignored = shutil.ignore_patterns(".git", ".collect")
                copy = shutil.copytree(
                    definition.folder, work / name, symlinks=True, ignore=ignored
                )
                variant = dataclasses.replace(variant, folder=Path(copy))
            if len(plans) > 1:
                # A tuned parameter may size a scratch buffer, or be passed as a scalar.
                variant = dataclasses.replace(variant, arguments=(plan.buffers, plan.scalars))
                variant = dataclasses.replace(
                    variant, spec=variant.spec.model_copy(update={"name": name})
                )
            variants.append(variant)
        return dataclasses.replace(plans[-1], variants=tuple(variants))


@dataclass(frozen=True)
class _WarningsOnly:
    """The search reports its own steps, with the time that is left."""

    progress: Progress

    def step(self, text: str) -> None:
        pass

    def warn(self, text: str) -> None:
        self.progress.warn(text)


def _first_lines(cause: str) -> str:
    lines = [line.strip() for line in cause.splitlines() if not line.startswith("Log: ")]
    return units.shortened(" ".join(lines[:3]), 400)


def _outcome_of(failures: list[str]) -> Outcome:
    if not failures:
        return "ok"
    if "does not compile" in failures[0]:
        return "did_not_compile"
    if "failed on the device" in failures[0] or "crashed" in failures[0]:
        return "invalid" if any(words in failures[0] for words in _BEYOND_THE_DEVICE) else "crashed"
    return "wrong"
