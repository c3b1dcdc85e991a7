"""A stored `collect check`. It is kept as a run is, but it holds no time and no GPU's result."""

from collections import Counter
from datetime import datetime
from typing import Annotated, Final, Literal, get_args

from pydantic import NonNegativeInt, StringConstraints

from collector.model.manifest import Moment, Sha256
from collector.model.record import Name, Record

CPU_CHECK: Final = "cpu_check"
# The bad news comes first.
KernelState = Literal["failing", "not judged", "never launched", "passing"]
STATES: tuple[KernelState, ...] = get_args(KernelState)


class SourceLine(Record):
    file: str
    line: NonNegativeInt

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class CheckedKernel(Record):
    """`text` is the line of the cause or, where that is not known, of the symptom."""

    function: str
    state: KernelState
    code: str
    message: str
    defined_at: SourceLine | None = None
    program: str | None = None
    cause: SourceLine | None = None
    symptom: SourceLine | None = None
    text: str = ""
    fix: str | None = None


class SourceHash(Record):
    """A private file, or one with a secret, has a keyed hash, so that no guess can be tested."""

    file: str
    sha256: Sha256
    is_keyed: bool = False


class Revision(Record):
    commit: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40,64}$")]
    committed_at: Moment
    is_dirty: bool


class PortCheck(Record):
    """`kernel` is the port's name: every record of the store gives its folder under that key."""

    format: Literal[3]
    kernel: Name
    data_source: Literal["cpu_check"]
    stored_at: Moment
    command: tuple[str, ...]
    revision: Revision | None = None
    tools: dict[str, str]
    entries: tuple[CheckedKernel, ...]
    hashes: tuple[SourceHash, ...]

    @property
    def counts(self) -> dict[KernelState, int]:
        found = Counter(entry.state for entry in self.entries)
        return {state: found[state] for state in STATES}

    @property
    def place_in_history(self) -> tuple[datetime, bool, datetime]:
        """By its commit, so that a late check of an old commit does not become the newest."""
        if self.revision is None:
            return self.stored_at, True, self.stored_at
        return self.revision.committed_at, self.revision.is_dirty, self.stored_at

    def repeats(self, other: "PortCheck") -> bool:
        """A message may differ, since it says how much was run in the time allowed."""
        apart = {"stored_at": True, "entries": {"__all__": {"message"}}}
        return self.model_dump(exclude=apart) == other.model_dump(exclude=apart)  # type: ignore[arg-type]
