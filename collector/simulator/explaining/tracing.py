"""Runs a sample of a variant's groups at full size on the executor, and reads the record."""

import math
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from collector.benchmarks.host_program import tracing_arguments
from collector.benchmarks.plan import Plan, PlannedLaunch, PlannedVariant
from collector.benchmarks.tensors import case_to_trace
from collector.executor.building import WAVEFRONT
from collector.executor.compile_errors import BuildError
from collector.executor.diagnostics import Diagnostic
from collector.executor.execution import Execution, execute
from collector.executor.variant_runs import Executor, buffer_names
from collector.model import protocol
from collector.model.dtypes import numpy_dtype
from collector.model.errors import InputError
from collector.model.explanation import MachineCode
from collector.model.manifest import Breakdown, Resources
from collector.profiles.names import clean_name
from collector.simulator.explaining.isa import Listing, widths
from collector.simulator.explaining.matching import Matcher, TracedSite
from collector.simulator.recorded import COLUMNS, EVENTS, RecordedLaunch, Spot, WaveTable
from collector.toolchain.clang.remarks import resources_in

_TIMEOUT_S = 120
_PLACE_COLUMNS = 4
# The faults that a GPU would have too. Others may arise only because most groups are not run.
_BREAKDOWNS: dict[str, Breakdown] = {
    "block_size": "invalid",
    "grid_size": "invalid",
    "lds_size": "invalid",
    "lane_mask": "did_not_compile",
    "does_not_compile": "did_not_compile",
}


class UntraceableError(InputError):
    """The executor cannot run this kernel. `breakdown` is set where a GPU could not either."""

    def __init__(self, cause: str, breakdown: Breakdown | None = None) -> None:
        super().__init__(cause, "`collect check` says more.")
        self.breakdown = breakdown


def trace_variant(executor: Executor, plan: Plan, variant: PlannedVariant) -> list[RecordedLaunch]:
    try:
        binary = executor.build(plan, variant, WAVEFRONT, is_traced=True)
    except BuildError as error:
        raise _untraceable(error.diagnostic) from None
    ir, assembly, remarks = binary.objects[0].gfx942_code()
    listing = Listing(ir, assembly)
    with tempfile.TemporaryDirectory(dir=executor.cache) as folder:
        work = Path(folder)
        case_to_trace(plan, protocol.SEEDS["before"]).write_inputs(work / "inputs")
        (work / "widths").write_text(widths(listing.by_access()), "ascii")
        execution = execute(
            binary,
            tracing_arguments(plan, variant),
            work,
            work,
            _TIMEOUT_S,
            buffers=buffer_names(plan),
            inputs=work / "inputs",
            trace=work / "tallies",
            widths=work / "widths",
        )
        if fault := execution.first("fault"):
            raise _untraceable(execution.diagnostic(fault))
        if not execution.finished.ok:
            raise UntraceableError(f"the executor {execution.finished.ending}.")
        rows = np.fromfile(work / "tallies").reshape(-1, _PLACE_COLUMNS + len(COLUMNS))
    reader = _Reader(plan, execution, rows, listing, resources_in(remarks))
    return [reader.launch(number, launch) for number, launch in enumerate(variant.launches, 1)]


def _untraceable(fault: Diagnostic) -> UntraceableError:
    return UntraceableError(fault.text, _BREAKDOWNS.get(fault.code))


@dataclass(frozen=True)
class _Reader:
    plan: Plan
    execution: Execution
    rows: WaveTable
    listing: Listing
    resources: Sequence[Resources]

    def launch(self, number: int, planned: PlannedLaunch) -> RecordedLaunch:
        def events(kind: str) -> list[Sequence[str]]:
            return [fields for launch, fields in self.execution.of_kind(kind) if launch == number]

        ((symbol, file, line, is_cut_short),) = events("traced")
        code, listed = self._machine_code(symbol), events("spot")
        orders = np.array([int(fields[0]) for fields in listed])
        matcher = Matcher(
            self.listing,
            [_site(listed[place][1:]) for place in orders.argsort()],
            _table(self.rows[self.rows[:, 0] == number], orders, planned),
            (code.scratch_bytes or 0) * math.prod(planned.block),
        )
        (share,) = next(iter(events("hottest")), ("0",))
        sizes = {buffer.name: numpy_dtype(buffer.dtype).itemsize for buffer in self.plan.buffers}
        return RecordedLaunch(
            kernel=planned.kernel,
            grid=planned.grid,
            block=planned.block,
            shared_bytes=planned.shared_bytes + (code.lds_bytes or 0),
            file=os.path.normpath(file),
            line=int(line),
            spots=[replace(s, item_bytes=sizes.get(s.buffer, s.item_bytes)) for s in matcher.spots],
            tallies=matcher.tallies,
            code=code,
            hottest_share=float(share),
            is_cut_short=is_cut_short == "1",
        )

    def _machine_code(self, symbol: str) -> MachineCode:
        name, instructions = clean_name(symbol), self.listing.instructions(symbol)
        accesses = [(each.spot, each.width) for each in instructions if each.spot and each.width]
        return MachineCode(
            **dict(next(each for each in self.resources if each.kernel == name)),
            load_bytes=tuple(sorted({width for spot, width in accesses if spot == Spot("load")})),
            vector_instructions=sum(each.work.vector > 0 for each in instructions),
            packed_instructions=sum(each.work.multiply_adds > 1 for each in instructions),
            matrix_instructions=sum(bool(each.work.matrix_flops) for each in instructions),
            scratch_instructions=sum(spot.is_scratch for spot, _ in accesses),
        )


def _site(fields: Sequence[str]) -> TracedSite:
    number, event, is_shared, buffer, *counts = fields
    return TracedSite(int(number), EVENTS[int(event)], is_shared == "1", buffer, *map(int, counts))


def _table(rows: WaveTable, orders: NDArray[np.int_], planned: PlannedLaunch) -> WaveTable:
    group, wave, site = rows[:, 1:_PLACE_COLUMNS].astype(int).T
    waves = -(-math.prod(planned.block) // WAVEFRONT)
    table = np.zeros((group.max() + 1, waves, len(orders), len(COLUMNS)))
    table[group, wave, orders[site]] = rows[:, _PLACE_COLUMNS:]
    return table
