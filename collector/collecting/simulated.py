"""The back end for a machine with no GPU. Its files never pose as a profiler's."""

import json
from collections.abc import Iterator, Sequence

from collector.analysis.roofline import Work, datasheet_roofs
from collector.collecting import recording
from collector.collecting.options import Progress, RunOptions
from collector.collecting.privacy import Scrubber
from collector.model.errors import InputError
from collector.model.hardware import Device
from collector.model.manifest import SIMULATED, VariantRecord
from collector.model.plan import Plan
from collector.model.version import __version__
from collector.store import benchmarks
from collector.store.drafts import draft_run
from collector.store.project import Project
from collector.store.runs import Run, intact_runs


class SimulatedBackend:
    def __init__(self, project: Project, options: RunOptions, progress: Progress) -> None:
        self.project, self.options, self.progress = project, options, progress
        key = project.settings.device
        self.hardware = project.settings.table[key]
        self.device = Device(key=key, name=self.hardware.name, basis="modelled")

    def describe(self, plan: Plan) -> list[str]:
        return [f"# {plan.definition.name} would be simulated; no command is run"]

    def stored(self, plan: Plan, resuming: bool) -> list[Run]:
        """A simulation is deterministic, so an unchanged benchmark needs no second run."""
        wanted = (SIMULATED, self.device, dict(plan.params), self.options.series)
        same = [
            run
            for run in intact_runs(self.project, plan.definition.name)
            if (
                run.manifest.data_source,
                run.manifest.device,
                run.manifest.params,
                run.manifest.series,
            )
            == wanted
        ]
        return [
            run
            for run in same[-1:]
            if run.manifest.definition == benchmarks.fingerprint(plan.definition)
        ]

    def prepare(self, plans: Sequence[Plan]) -> None:
        pass

    def collect(self, plan: Plan, resuming: bool) -> Iterator[Run]:
        work = Work(plan.bytes, plan.flops, plan.benchmark.precision)
        time_ns = datasheet_roofs(self.hardware, work.precision).least_time_ns(work)
        if time_ns is None:
            raise InputError(
                f"{plan.definition.file} gives nothing to simulate from.",
                "Give it `bytes` or `flops`, or measure it on a GPU.",
            )
        scrub = Scrubber(self.project.root)
        with draft_run(self.project) as draft:
            recording.store_definition(draft, plan, scrub, every_file=True)
            estimate = {"data_source": SIMULATED, "method": "roofline", "time_ns": time_ns}
            path = draft.add_bytes("raw/roofline.simulated.json", json.dumps(estimate).encode())
            run = draft.publish(
                **scrub(recording.plan_fields(plan, self.options.note)),
                data_source=SIMULATED,
                series=self.options.series,
                device=self.device,
                cache=self.options.cache,
                has_baseline=False,
                variants=[VariantRecord(name="roofline", kind="roofline", estimate=path)],
                definition=benchmarks.fingerprint(plan.definition),
                tools={"kernel-evidence": __version__},
            )
        yield run
