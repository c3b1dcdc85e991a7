"""The interface that `collect run` and `collect tune` drive."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from collector.model.plan import Plan
from collector.store.runs import Run


@dataclass(frozen=True)
class Stored:
    run: Run
    is_new: bool


class Backend(Protocol):
    """It stamps its own label, so no caller can ask one back end for another's."""

    def describe(self, plan: Plan) -> list[str]:
        """The commands that `collect` would run."""

    def stored(self, plan: Plan, resuming: bool) -> Run | None:
        """A stored run that leaves nothing to measure for this plan."""

    def prepare(self, plans: Sequence[Plan]) -> None:
        """Work that is best done for all plans at once. Failures surface in `collect`."""

    def collect(self, plan: Plan) -> Run:
        """Measures and stores."""

    def counters(self, plan: Plan, timed: Run) -> Stored | None:
        """The counters of a stored run, where they were asked for and can be had."""
