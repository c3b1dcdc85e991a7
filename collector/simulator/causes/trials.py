"""Simulates one launch of a variant as it would be after a change, and words the result."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from collector.model.errors import InputError
from collector.model.explanation import Cause, CauseCode
from collector.simulator.recorded import RecordedLaunch, WaveTable
from collector.simulator.simulation import Simulation, simulate
from collector.simulator.topology import Topology

Mask = NDArray[np.bool_]

# An access pattern is reported if it makes up this share of all such accesses.
_NOTABLE_SHARE = 0.1


class Trials:
    """`sums` has each of the launch's tallies by spot, over all the waves that were traced."""

    def __init__(
        self,
        launches: Sequence[RecordedLaunch],
        index: int,
        simulation: Simulation,
        topology: Topology,
        is_warm: bool,
    ) -> None:
        self.launch, self.timed, self.topology = (
            launches[index],
            simulation.launches[index],
            topology,
        )
        self.sums = {name: table.sum(axis=(0, 1)) for name, table in self.launch.tallies.items()}
        self._launches, self._time_ns, self._is_warm = launches, simulation.time_ns, is_warm

    def gain(self, *changed: RecordedLaunch) -> float:
        """The variant's speedup with the best of these in the launch's place."""
        return max(map(self._gain, changed), default=1)

    def cause(
        self,
        code: CauseCode,
        own: Mask | None,
        words: tuple[str, str],
        figure: tuple[float, str],
        gain: float,
    ) -> Cause:
        """`words` are the facts and the remedy. Its place is `own`'s first, or the kernel's."""
        place = self.launch if own is None else self.launch.spots[int(own.argmax())]
        return Cause(
            code=code,
            kernel=self.launch.kernel,
            file=place.file,
            line=place.line,
            message=words[0],
            figure=float(f"{figure[0]:.4g}"),
            unit=figure[1],
            remedy=words[1],
            max_gain=round(float(gain), 3),
        )

    def heaviest_line(self, chosen: Mask, weights: WaveTable) -> Mask:
        """The chosen spots that are on the source line where they weigh most."""
        places = [(spot.file, spot.line) for spot in self.launch.spots]
        lines = dict.fromkeys(itertools.compress(places, chosen))
        masks: list[Mask] = [chosen & [place == line for place in places] for line in lines]
        return max(masks, key=lambda own: weights[own].sum())

    def notable(self, chosen: Mask, weights: WaveTable, whole: float) -> Iterator[Mask]:
        """The heaviest line of the chosen spots, if they weigh enough together."""
        if chosen.any() and weights[chosen].sum() >= _NOTABLE_SHARE * whole:
            yield self.heaviest_line(chosen, weights)

    def buffers(self, own: Mask) -> str:
        spots = itertools.compress(self.launch.spots, own)
        return " and ".join(dict.fromkeys(_named(spot.buffer) for spot in spots))

    def accesses(self, own: Mask) -> str:
        spots = itertools.compress(self.launch.spots, own)
        verbs = {"load": "load of ", "store": "store to "}
        return " or ".join(dict.fromkeys(verbs[s.event] + _named(s.buffer) for s in spots))

    def _gain(self, changed: RecordedLaunch) -> float:
        launches = [changed if each is self.launch else each for each in self._launches]
        try:
            return self._time_ns / simulate(launches, self.topology, warm=self._is_warm).time_ns
        except InputError:
            # It would need more registers or LDS than a CU has.
            return 1


def _named(buffer: str) -> str:
    return "the extern array" if buffer.startswith("(extern") else f"`{buffer}`"
