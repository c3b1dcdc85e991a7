"""Runs a sample of a variant's groups at full size on the executor, and reads the record."""

import functools
import math
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from collector.benchmarks.host_program import tracing_arguments
from collector.benchmarks.plan import Plan, PlannedLaunch, PlannedVariant
from collector.benchmarks.tensors import case_to_trace
from collector.builds.cpp.loops import loops_in
from collector.builds.cpp.tokens import line_of
from collector.builds.sources import gather
from collector.executor.building import WAVEFRONT
from collector.executor.compile_errors import BuildError
from collector.executor.diagnostics import Diagnostic, Place
from collector.executor.execution import Execution, execute
from collector.executor.variant_runs import Executor, buffer_names
from collector.model import protocol
from collector.model.errors import InputError
from collector.model.explanation import MachineCode
from collector.model.kernel_names import function_name
from collector.model.manifest import Breakdown
from collector.simulator.explaining.host_code import arithmetic_after
from collector.simulator.recorded import (
    COLUMNS,
    EVENTS,
    Arithmetic,
    RecordedLaunch,
    Spot,
    WaveTable,
)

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


def trace_variant(
    executor: Executor, plan: Plan, variant: PlannedVariant, codes: Sequence[MachineCode]
) -> list[RecordedLaunch]:
    """`codes` are the variant's kernels as a HIP compiler built them, if one did."""
    try:
        binary = executor.build(plan, variant, WAVEFRONT, is_traced=True)
    except BuildError as error:
        raise _untraceable(error.diagnostic) from None
    with tempfile.TemporaryDirectory(dir=executor.cache) as folder:
        work = Path(folder)
        case_to_trace(plan, protocol.SEEDS["before"]).write_inputs(work / "inputs")
        execution = execute(
            [str(binary), *tracing_arguments(plan, variant)],
            work,
            work,
            _TIMEOUT_S,
            buffers=buffer_names(plan),
            inputs=work / "inputs",
            trace=work / "tallies",
            widest_load=max((width for code in codes for width in code.load_bytes), default=0),
        )
        if fault := execution.first("fault"):
            raise _untraceable(execution.diagnostic(fault))
        if not execution.finished.ok:
            raise UntraceableError(f"the executor {execution.finished.ending}.")
        rows = np.fromfile(work / "tallies").reshape(-1, _PLACE_COLUMNS + len(COLUMNS))
    reader = _Reader(execution, rows, gather(plan, variant, None, 60, None).own_files)
    by_name = {function_name(code.kernel): code for code in codes}
    return [
        reader.launch(number, launch, by_name.get(function_name(launch.kernel)))
        for number, launch in enumerate(variant.launches, 1)
    ]


def _untraceable(fault: Diagnostic) -> UntraceableError:
    return UntraceableError(fault.text, _BREAKDOWNS.get(fault.code))


def _unroll_factors(text: str) -> dict[int, int]:
    """For each line in a loop, the factor of the innermost loop that holds it."""
    factors: dict[int, int] = {}
    for loop in loops_in(text):
        lines = range(line_of(text, loop.start), line_of(text, loop.end) + 1)
        factors |= dict.fromkeys(lines, loop.factor or 1)
    return factors


class _Reader:
    def __init__(self, execution: Execution, rows: WaveTable, sources: Mapping[str, bytes]) -> None:
        self._execution, self._rows = execution, rows
        addresses = {int(fields[0]) for _, fields in execution.of_kind("spot")} - {0}
        self._lines = source_lines(execution.binary, sorted(addresses))
        self._arithmetic = arithmetic_after(execution.binary, addresses)
        self._has_restrict = any(b"__restrict" in text for text in sources.values())
        self._factors = functools.cache(
            lambda file: _unroll_factors(sources.get(file, b"").decode(errors="replace"))
        )

    def launch(
        self, number: int, planned: PlannedLaunch, code: MachineCode | None
    ) -> RecordedLaunch:
        def events(kind: str) -> list[Sequence[str]]:
            return [fields for launch, fields in self._execution.of_kind(kind) if launch == number]

        ((file, line, lds_bytes, is_cut_short),) = events("traced")
        file, listed = os.path.normpath(file), events("spot")
        orders = np.array([int(fields[5]) for fields in listed])
        hottest, share = next(iter(events("hottest")), ("0", "0"))
        compiled_lds = planned.shared_bytes + (code.lds_bytes or 0) if code else None
        return RecordedLaunch(
            kernel=planned.kernel,
            grid=planned.grid,
            block=planned.block,
            shared_bytes=int(lds_bytes) if compiled_lds is None else compiled_lds,
            file=file,
            line=int(line),
            spots=self._spots(
                [listed[place] for place in orders.argsort()], Place(file, int(line))
            ),
            tallies=self._tallies(self._rows[self._rows[:, 0] == number], orders, planned),
            hottest_spot=int(orders[int(hottest)]),
            hottest_share=float(share),
            is_cut_short=is_cut_short == "1",
            code=code,
            has_restrict=self._has_restrict,
        )

    def _spots(self, listed: Sequence[Sequence[str]], place: Place) -> list[Spot]:
        spots = []
        for address, event, is_shared, buffer, size, _, end, depth, flops, item_bytes in listed:
            # Code with no line of its own is counted to the line before.
            place = self._lines.get(int(address), place)
            spots.append(
                Spot(
                    EVENTS[int(event)],
                    place.file,
                    place.line,
                    address=int(address),
                    arithmetic=self._arithmetic.get(int(address), Arithmetic()),
                    buffer=buffer,
                    buffer_bytes=int(size),
                    is_shared=is_shared == "1",
                    loop_depth=int(depth),
                    loop_end=int(end),
                    matrix_flops=float(flops),
                    matrix_item_bytes=int(item_bytes),
                )
            )
        for head in (index for index, spot in enumerate(spots) if spot.loop_end >= 0):
            body = slice(head, spots[head].loop_end + 1)
            spots[body] = self._unrolled(spots[body])
        return spots

    def _unrolled(self, body: list[Spot]) -> list[Spot]:
        """Marks a loop as unrolled if its loads can overlap: no store, barrier or inner loop."""
        loads = [spot for spot in body if spot.event == "load"]
        is_serial = any(
            s.loop_end >= 0 or s.event in ("store", "atomic", "barrier") for s in body[1:]
        )
        if is_serial or not loads:
            return body
        factor = self._factors(loads[0].file).get(loads[0].line, 1)
        return [replace(spot, unroll=factor) for spot in body]

    def _tallies(
        self, rows: WaveTable, orders: NDArray[np.int_], planned: PlannedLaunch
    ) -> dict[str, WaveTable]:
        group, wave, spot = rows[:, 1:_PLACE_COLUMNS].astype(int).T
        shape = group.max() + 1, -(-math.prod(planned.block) // WAVEFRONT), len(orders)
        tallies = {name: np.zeros(shape) for name in COLUMNS}
        for table, values in zip(tallies.values(), rows[:, _PLACE_COLUMNS:].T, strict=True):
            table[group, wave, orders[spot]] = values
        return tallies
