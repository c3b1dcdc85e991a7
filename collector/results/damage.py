"""Goes on past a damaged run, so that one error names all the damage."""

from collections.abc import Sequence

from collector.model.errors import CheckError
from collector.store.runs import RESTORE

MAX_PROBLEMS_SHOWN = 20


class DamageError(CheckError):
    def __init__(self, problems: Sequence[str]) -> None:
        lines = list(problems[:MAX_PROBLEMS_SHOWN])
        if len(problems) > MAX_PROBLEMS_SHOWN:
            lines.append(f"And {len(problems) - MAX_PROBLEMS_SHOWN} more runs.")
        super().__init__("\n".join(lines), RESTORE)
        self.problems = problems


class Damage:
    """Notes the CheckError that ends any `with` block of it, and lets the program go on."""

    def __init__(self) -> None:
        self._problems: list[str] = []

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, CheckError):
            self._problems += error.problems if isinstance(error, DamageError) else [error.cause]
        return isinstance(error, CheckError)

    def raise_if_any(self) -> None:
        if self._problems:
            raise DamageError(self._problems)
