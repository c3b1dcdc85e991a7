"""The back end for a program that times itself, and prints a row for each shape."""

import os
import platform
from collections.abc import Sequence
from typing import Literal

from collector.collecting import definitions
from collector.collecting.options import Progress, RunOptions
from collector.collecting.privacy import Scrubber, recorded_environment
from collector.collecting.rocm.programs import Bench, CommandProgram
from collector.collecting.workspace import gpu_workspace, new_log
from collector.model.errors import CrashError, ToolError
from collector.model.hardware import Device, identify, named_device
from collector.model.manifest import Process, VariantRecord, Verification
from collector.model.plan import Plan
from collector.model.tuning import SelfTimed
from collector.model.version import __version__
from collector.profiles import extracts
from collector.store.drafts import draft_run
from collector.store.project import Project
from collector.store.runs import Run
from collector.toolchain.gpus import Selection, select_gpu, visible_gpus

HOST = "cpu"
ANY_GPU = "gpu"


class SelfTimedBackend:
    """The label is that of the device that the benchmark says it uses, which must be here."""

    def __init__(
        self, project: Project, layout: SelfTimed, options: RunOptions, progress: Progress
    ) -> None:
        self._project, self._options, self._progress = project, options, progress
        self._selection: Selection | None = None
        machine = platform.machine()
        self._device = Device(key=HOST, name=f"{machine} host CPU", basis="stated", arch=machine)
        if layout.device.lower() == HOST:
            return
        table = project.settings.table
        self._selection = select_gpu(visible_gpus(table), options.gpu)
        self._device = identify(self._selection.gpu, table)
        if (
            layout.device.lower() != ANY_GPU
            and named_device(layout.device, table).key != self._device.key
        ):
            raise ToolError(
                f"The benchmark uses {layout.device}, but this GPU is: {self._device.name}.",
                "Run it on that device, or correct `device` under [tune.self_timed].",
            )

    def prepare(self, plans: Sequence[Plan]) -> None:
        pass

    def collect(self, plan: Plan) -> Run:
        selection, options, name = self._selection, self._options, plan.definition.name
        with gpu_workspace(
            self._project, selection.gpu if selection else None, self._progress
        ) as work:
            env = selection.env if selection else dict(os.environ)
            bench = Bench(work, env, options.timeout, new_log(self._project, name), cold=False)
            programs = [CommandProgram(plan, variant, bench) for variant in plan.variants]
            for program in programs:
                program.build()
            checks = [self._verified(program, "before") for program in programs]
            outputs: list[list[bytes]] = [[] for _ in programs]
            for _ in range(options.repeats):
                for program, done, printed in zip(programs, checks, outputs, strict=True):
                    if not any(check.failures for check in done):
                        outcome = bench.run(program.command(), program.cwd)
                        printed.append(outcome.require(name, "Correct it.", CrashError).stdout)
            checks = [c + self._verified(p, "after") for p, c in zip(programs, checks, strict=True)]
        return self._store(plan, checks, outputs)

    def _verified(
        self, program: CommandProgram, stage: Literal["before", "after"]
    ) -> list[Verification]:
        return list(filter(None, [program.verify(stage, None)]))

    def _store(
        self, plan: Plan, checks: list[list[Verification]], outputs: list[list[bytes]]
    ) -> Run:
        scrub, selection = Scrubber(self._project.root), self._selection
        with draft_run(self._project) as draft:
            variants = []
            for variant, done, printed in zip(plan.variants, checks, outputs, strict=True):
                paths = [
                    draft.add_bytes(
                        f"raw/{variant.name}/{number:02}_output.txt", scrub.in_bytes(text)
                    )
                    for number, text in enumerate(printed, 1)
                ]
                variants.append(
                    VariantRecord(
                        name=variant.name,
                        kind="self_timed",
                        processes=tuple(Process(files=(path,)) for path in paths),
                        commands=scrub(dict(variant.commands)),
                        verifications=tuple(done),
                    )
                )
            rows = selection and extracts.device_rows([selection.gpu])
            return draft.publish(
                **scrub(definitions.plan_fields(plan, None)),
                data_source=self._device.live_label,
                origin="collected",
                device=self._device,
                device_file=draft.add_bytes("raw/rocminfo.device.extract.csv", rows)
                if rows
                else None,
                cache="uncontrolled",
                variants=variants,
                tools={"kernel-evidence": __version__},
                environment=scrub(recorded_environment(selection.env)) if selection else {},
            )
