"""What a front end gives the engine: steps, each with the cycles that it takes from the device."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from collector.simulator.topology import SharedMemory, Topology

# The components that steps queue for.
L1, L2, INFINITY_CACHE, HBM = "L1", "L2", "Infinity Cache", "HBM"
LDS, VECTOR, SCALAR, MATRIX = "LDS", "vector units", "scalar unit", "matrix cores"
# What else a group can spend its time on.
MEMORY_LATENCY, LDS_LATENCY, DISPATCH = "memory latency", "LDS latency", "dispatch"

# The size of a command, on which the cost of dispatching it depends.
OPERATION_HEADER_BYTES = 4
HANDLE_BYTES = 8


class Loggable(Protocol):
    """A front end's command, as the op log describes it."""

    @property
    def kind(self) -> str: ...

    @property
    def parameters(self) -> dict[str, Any]: ...


class Demand(NamedTuple):
    """The cycles that a step's work takes.

    It occupies each component for `busy`, and lasts at least `least`. Its result is ready
    `latency` after that.
    """

    busy: Mapping[str, float]
    least: float = 0.0
    latency: float = 0.0
    latency_cause: str = LDS_LATENCY


class Step(NamedTuple):
    """One command, which stands for `weight` executions.

    It is issued after `delay` cycles, once the results that `needs` names are ready (with None,
    all earlier results). `makes` names its own result.
    """

    command: Loggable
    weight: float
    delay: float
    needs: tuple[str, ...] | None
    work: Demand | None = None
    in_composite: bool = False
    makes: str = ""
    is_barrier: bool = False
    delay_cause: str = DISPATCH


class Group(NamedTuple):
    """A tile program is one list of steps. A traced kernel has one for each wave."""

    number: int
    waves: Sequence[Sequence[Step]]

    @property
    def step_count(self) -> int:
        return sum(map(len, self.waves))


def shared_levels(topology: Topology) -> dict[str, SharedMemory]:
    """The levels of memory beyond L1, nearest first."""
    return {L2: topology.l2, INFINITY_CACHE: topology.infinity_cache, HBM: topology.hbm}


def dispatch_delay(topology: Topology, size: int, is_composite: bool = False) -> float:
    """The cycles to dispatch a command of `size` bytes."""
    costs = topology.dispatch
    fixed = costs.composite_cycles if is_composite else costs.operation_cycles
    return fixed + size * costs.cycles_per_byte
