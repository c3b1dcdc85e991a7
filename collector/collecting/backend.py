"""The interface that `collect run` drives."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from collector.model.plan import Plan
from collector.store.runs import Run


class Backend(Protocol):
    """It stamps its own label, so no caller can ask one back end for another's."""

    def describe(self, plan: Plan) -> list[str]:
        """The commands that `collect` would run."""

    def stored(self, plan: Plan, resuming: bool) -> list[Run]:
        """Stored runs that leave nothing to do for this plan; empty if there is work."""

    def prepare(self, plans: Sequence[Plan]) -> None:
        """Work that is best done for all plans at once. Failures surface in `collect`."""

    def collect(self, plan: Plan, resuming: bool) -> Iterator[Run]:
        """Each run as soon as it is safely stored."""
