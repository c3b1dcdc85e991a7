"""Stores figures that someone supplied with no raw file behind them."""

from collections.abc import Sequence
from typing import Any

from collector.collecting.importing import variant_names
from collector.model.hardware import UNKNOWN_DEVICE, named_device
from collector.model.manifest import DEMO, VariantRecord
from collector.store.drafts import draft_run
from collector.store.project import Project
from collector.store.runs import Run


def store_demo(
    project: Project,
    baseline_ms: float | None,
    optimized_ms: Sequence[float],
    stated_device: str | None,
    fields: dict[str, Any],
) -> Run:
    times = [*([baseline_ms] if baseline_ms else []), *optimized_ms]
    names = variant_names(bool(baseline_ms), len(optimized_ms))
    table = project.settings.table
    with draft_run(project) as draft:
        return draft.publish(
            **fields,
            data_source=DEMO,
            device=named_device(stated_device, table) if stated_device else UNKNOWN_DEVICE,
            cache="uncontrolled",
            has_baseline=bool(baseline_ms),
            variants=[
                VariantRecord(name=name, kind="supplied", supplied_ms=time)
                for name, time in zip(names, times, strict=True)
            ],
        )
