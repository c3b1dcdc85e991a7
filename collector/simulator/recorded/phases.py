"""Cuts a traced kernel's code where its s_waitcnt and s_barrier instructions stop a wave."""

import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

from collector.simulator.recorded.recording import LaunchTrace

_MAX_PHASES_PER_STRETCH = 16


@dataclass
class Phase:
    """Loads that are in flight together, some work, and perhaps a barrier.

    Each entry of `fetches` is the loads of one round trip to memory, and each of `lds_trips` a
    wait for a round trip to LDS. With `waits`, the work needs what has been loaded.
    """

    spots: list[int] = field(default_factory=list)
    fetches: list[list[int]] = field(default_factory=list)
    lds_trips: list[int] = field(default_factory=list)
    barriers: list[int] = field(default_factory=list)
    waits: bool = False

    def joined(self, later: "Phase") -> "Phase":
        return Phase(
            self.spots + later.spots,
            self.fetches + later.fetches,
            self.lds_trips + later.lds_trips,
            self.barriers + later.barriers,
            self.waits or later.waits,
        )


class Stretch(NamedTuple):
    """An outermost loop, whose first spot is `head`, or the code between two of them."""

    phases: list[Phase]
    head: int | None


class _InFlight:
    """The accesses since a wave last stalled, on each of its two counters.

    Those from before were sent with one that has arrived, so waiting for them costs no new trip.
    """

    def __init__(self) -> None:
        self._counts = [0, 0]

    def add(self, counter: int) -> None:
        self._counts[counter] += 1

    def must_wait(self, left: tuple[int | None, int | None]) -> bool:
        pairs = zip(self._counts, left, strict=True)
        if stalls := any(most is not None and count > most for count, most in pairs):
            self._counts = [0, 0]
        return stalls


def stretches_of(launch: LaunchTrace, is_joined: bool = True) -> list[Stretch]:
    spots, found, start = launch.spots, [], 0
    memory, lds = _InFlight(), _InFlight()
    while start < len(spots):
        is_loop = spots[start].loop_end >= 0
        heads = (place for place in range(start + 1, len(spots)) if spots[place].loop_end >= 0)
        end = spots[start].loop_end + 1 if is_loop else next(heads, len(spots))
        phases = _phases(launch, range(start, end), memory, lds)
        # Unrolled code has thousands of phases, and neighbours that are joined cost the same.
        while is_joined and len(phases) > _MAX_PHASES_PER_STRETCH:
            phases = [
                a.joined(b)
                for a, b in itertools.zip_longest(phases[::2], phases[1::2], fillvalue=Phase())
            ]
        found.append(Stretch(phases, start if is_loop else None))
        start = end
    return found


def _phases(launch: LaunchTrace, places: range, memory: _InFlight, lds: _InFlight) -> list[Phase]:
    phases = [Phase()]
    for place in places:
        spot, phase = launch.spots[place], phases[-1]
        is_access = spot.event in ("load", "store", "atomic")
        is_fetch = spot.event == "load" and not spot.is_shared
        stalls = spot.event == "wait" and memory.must_wait(spot.left)
        changes_loop = spot.loop_end >= 0 or spot.loop_depth != launch.spots[place - 1].loop_depth
        begins_a_trip = is_fetch and (phase.waits or not phase.fetches)
        if phase.spots and (phase.barriers or changes_loop or stalls or begins_a_trip):
            phases.append(phase := Phase())
        phase.spots.append(place)
        phase.waits |= stalls
        if is_fetch:
            phase.fetches = [[*itertools.chain(*phase.fetches), place]]
        if spot.event == "shuffle" or (is_access and spot.is_shared):
            lds.add(counter=1)
        elif is_access:
            memory.add(counter=int(spot.is_scalar))
        elif spot.event == "barrier":
            phase.barriers.append(place)
        elif spot.event == "wait" and lds.must_wait(spot.left):
            phase.lds_trips.append(place)
    return phases
