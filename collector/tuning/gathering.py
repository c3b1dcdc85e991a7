"""Gathers a search's scratch runs into the one run that is stored."""

import gzip
import shutil
from typing import Any

from collector.collecting import definitions
from collector.collecting.privacy import Scrubber
from collector.evidence.searches import CostReader
from collector.model.errors import CheckError, ToolError
from collector.model.manifest import SIMULATED, Process, VariantRecord
from collector.model.plan import make_plan
from collector.model.tuning import MAX_TRIALS, Search, Setting
from collector.store import benchmarks
from collector.store.drafts import Draft, draft_run
from collector.store.runs import Run, intact_runs, load_run
from collector.tuning.trials import Attempt, Searching

_FROM_ANY_TRIAL = ("data_source", "origin", "device", "cache", "tools", "title", "precision")


class Gathered:
    def __init__(self, searching: Searching) -> None:
        self.searching = searching
        self._runs: dict[str, tuple[Run, CostReader]] = {}
        self._kept: dict[tuple[str, int], str] = {}

    @property
    def is_simulated(self) -> bool:
        return any(run.manifest.data_source == SIMULATED for run, _ in self._runs.values())

    def run_at(self, shape: Setting) -> Setting:
        """A self-timed program covers every shape in one run."""
        return {} if self.searching.space.tuning.self_timed else shape

    def attempt(self, candidates: tuple[Setting, ...], shape: Setting) -> Attempt:
        attempt = self.searching.recorded(candidates, self.run_at(shape))
        assert attempt is not None
        return attempt

    def printed_shapes(self) -> list[Setting]:
        candidates = self.searching.space.candidates
        found: dict[tuple[object, ...], Setting] = {}
        for attempt in (self.attempt((candidate,), {}) for candidate in candidates):
            if attempt.run:
                run, read = self._load(attempt.run)
                found |= {tuple(s.values()): s for s in read.shapes(run.manifest.variants[0])}
        if len(found) * len(candidates) > 50 * MAX_TRIALS:
            raise CheckError(
                f"The program printed {len(found):,} different shapes.",
                "If a column varies from run to run, list it under `ignore`.",
            )
        return [
            found[key] for key in sorted(found, key=lambda k: [(isinstance(v, str), v) for v in k])
        ]

    def cost(self, attempt: Attempt, shape: Setting) -> float | None:
        if attempt.outcome != "ok" or attempt.run is None:
            return None
        run, read = self._load(attempt.run)
        timing = read(run.manifest.variants[-1], shape)
        return timing.time_ns if timing else None

    def keep(self, attempt: Attempt, index: int = -1) -> str | None:
        """The name that this attempt's variant has in the stored search."""
        if attempt.run is None:
            return None
        self._load(attempt.run)
        return self._kept.setdefault((attempt.run, index), f"t{len(self._kept) + 1}")

    def publish(self, search: Search) -> Run:
        project, space = self.searching.project, self.searching.space
        first, scrub = self._one_device(), Scrubber(project.root)
        fields: dict[str, Any] = {
            **{key: getattr(first.manifest, key) for key in _FROM_ANY_TRIAL},
            "params": space.fixed,
            "definition": benchmarks.fingerprint(space.definition),
            "notes": self.searching.options.note,
            "search": search,
        }
        if self.is_simulated:
            # It is deterministic, so an unchanged search adds no second run.
            for run in intact_runs(project, space.definition.name):
                if all(getattr(run.manifest, key) == value for key, value in fields.items()):
                    return run
        with draft_run(project) as draft:
            plan = make_plan(space.definition, first.manifest.params)
            definitions.store_definition(draft, plan, scrub, every_file=True)
            described = first.manifest.device_file
            return draft.publish(
                **fields,
                kernel=space.definition.name,
                purpose="tuning",
                device_file=described and self._copy(draft, first, described, "device"),
                variants=[self._variant(draft, *key, name) for key, name in self._kept.items()],
            )

    def _load(self, path: str) -> tuple[Run, CostReader]:
        if path not in self._runs:
            run = load_run(self.searching.folder / path)
            self._runs[path] = run, CostReader(run, self.searching.space.tuning.self_timed)
        return self._runs[path]

    def _one_device(self) -> Run:
        runs = [run for run, _ in self._runs.values()]
        if not self._kept:
            space = self.searching.space
            attempt = self.attempt((space.default,), space.shapes[0])
            why = attempt.message or "it printed no row that fits `columns`."
            shutil.rmtree(self.searching.folder)
            raise CheckError(
                f"No candidate gave a figure. The default's outcome is {attempt.outcome}: {why}",
                "Correct that; the logs are in .collect/logs.",
            )
        if len(labels := sorted({run.manifest.data_source for run in runs})) > 1:
            raise ToolError(
                f"The trials ran on different devices ({', '.join(labels)}), so cannot be ranked.",
                "Keep to one kind, with --gpu or --slurm-option constraint=..., and add --restart.",
            )
        return runs[0]

    def _variant(self, draft: Draft, path: str, index: int, name: str) -> VariantRecord:
        run = self._runs[path][0]
        record = run.manifest.variants[index]
        processes = tuple(
            Process(files=tuple(self._copy(draft, run, file, name) for file in process.files))
            for process in record.processes
        )
        chosen = {
            k: v for k, v in run.manifest.environment.items() if k.endswith("VISIBLE_DEVICES")
        }
        return record.model_copy(
            update={
                "name": name,
                "notes": ", ".join(f"{key}={value}" for key, value in chosen.items()) or None,
                "device": run.manifest.device,
                "processes": processes,
                "estimate": record.estimate and self._copy(draft, run, record.estimate, name),
                "sources": {},
            }
        )

    def _copy(self, draft: Draft, run: Run, path: str, folder: str) -> str:
        """Traces are compressed: a search has thousands."""
        target, data = f"raw/{folder}/{path.rpartition('/')[2]}", (run.folder / path).read_bytes()
        if target.endswith("_trace.csv"):
            target, data = f"{target}.gz", gzip.compress(data, mtime=0)
        return draft.add_bytes(target, data, run.manifest.files[path].extract_of)
