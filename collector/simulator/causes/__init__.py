"""Finds what slows a traced kernel, and simulates the change that would mend each cause."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from collector.model import units
from collector.model.explanation import Cause
from collector.simulator.causes import faults, reuse, waiting
from collector.simulator.causes.trials import Trials
from collector.simulator.recorded import RecordedLaunch
from collector.simulator.simulation import Simulation, simulate
from collector.simulator.topology import Topology

_BYTES_MARGIN = 1.15
# Of two changes that gain the same, the earlier is named: it is the simpler one.
_FINDERS = (
    faults.uncoalesced,
    faults.bank_conflicts,
    faults.contended_atomics,
    faults.contended_lds_atomics,
    faults.register_spills,
    faults.divergence,
    waiting.grid_too_small,
    waiting.low_occupancy,
    waiting.narrow_loads,
    waiting.serial_loads,
    reuse.repeated_loads,
    reuse.small_tile,
    reuse.no_mfma,
    waiting.no_prefetch,
)


def causes_of(
    launches: Sequence[RecordedLaunch],
    topology: Topology,
    is_warm: bool,
    declared_bytes: int | None,
) -> tuple[Simulation, list[Cause]]:
    """The simulation as it is, and the causes that are worth mending, worst first."""
    simulation = simulate(launches, topology, warm=is_warm)
    # No change can beat the time that HBM needs for the bytes themselves.
    least_bytes = min(sum(map(_most_bytes_touched, launches)), declared_bytes or math.inf)
    least_ns = 0 if is_warm else least_bytes / max(topology.hbm.read_gbps, topology.hbm.write_gbps)
    most = round(simulation.time_ns / (least_ns + topology.launch_ns * len(launches) or 1), 3)
    found = [
        cause.model_copy(update={"max_gain": min(cause.max_gain, most)})
        for index in range(len(launches))
        for trials in [Trials(launches, index, simulation, topology, is_warm)]
        for finder in _FINDERS
        for cause in finder(trials)
    ]
    worthwhile = sorted((c for c in found if c.is_worthwhile), key=lambda cause: -cause.max_gain)
    return simulation, [*worthwhile, *_bytes_mismatch(launches, declared_bytes)]


def _bytes_mismatch(launches: Sequence[RecordedLaunch], declared: int | None) -> Iterator[Cause]:
    touched = sum(map(_most_bytes_touched, launches))
    is_whole = not any(launch.is_cut_short for launch in launches)
    if declared and is_whole and declared > _BYTES_MARGIN * touched:
        excess, first = declared / max(touched, 1), launches[0]
        yield Cause(
            code="bytes_mismatch",
            kernel=first.kernel,
            file=first.file,
            line=first.line,
            message=f"The benchmark declares {units.size(declared)}, but the kernel touches about "
            f"{units.size(touched)}, so its bandwidth reads {units.ratio(excess)} too high.",
            figure=excess,
            unit="declared bytes for each one touched",
            remedy="Set `bytes` to the least traffic that the job needs.",
            max_gain=1,
        )


def _most_bytes_touched(launch: RecordedLaunch) -> float:
    """An upper estimate of the bytes read and written, from the sampled groups.

    It is their mean plus two standard errors, and at most each buffer once in each direction.
    """
    total = 0.0
    for name, size in launch.buffers.items():
        of_buffer = np.array([spot.buffer == name for spot in launch.spots])
        for events in (("load", "atomic"), ("store", "atomic")):
            each = launch.tallies["bytes"][
                ..., of_buffer & launch.where(*events, shared=False)
            ].sum(axis=(1, 2))
            margin = 2 * each.std() / math.sqrt(len(each)) * (len(each) < launch.groups)
            total += min(size, (each.mean() + margin) * launch.groups)
    return total
