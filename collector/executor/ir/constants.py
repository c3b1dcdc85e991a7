"""The constants that the executor adds to a module: strings, lists, and the table of sites."""

import os
from collections.abc import Sequence

from collector.executor.ir.debug_info import DebugLocation
from collector.executor.ir.syntax import quoted

_SITE = "{ ptr, i32, i32, i32 }"


class Constants:
    """Each method returns an operand, with its type."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._sites: list[str] = []

    def string(self, text: str | bytes) -> str:
        data = os.fsencode(text) + b"\0"
        return self._defined(f"[{len(data)} x i8] c{quoted(data)}")

    def struct(self, members: Sequence[str]) -> str:
        """The address of a struct. A member that is a list is given as two."""
        kinds = ", ".join(member.partition(" ")[0] for member in members)
        return self._defined(f"{{ {kinds} }} {{ {', '.join(members)} }}")

    def list_of(self, items: Sequence[Sequence[str]]) -> list[str]:
        """A List of runtime/module.h. All members are 8 bytes, so one flat struct holds it."""
        return [self.struct([member for item in items for member in item]), f"i64 {len(items)}"]

    @property
    def site_count(self) -> int:
        return len(self._sites)

    def site(self, location: DebugLocation, order: int | None = None) -> str:
        """A new Site of runtime/module.h. By default it is ordered after all earlier ones."""
        index = len(self._sites)
        numbers = (location.line, location.column, index if order is None else order)
        members = ", ".join([self.string(location.file), *(f"i32 {n}" for n in numbers)])
        self._sites.append(f"{_SITE} {{ {members} }}")
        return f"ptr getelementptr ({_SITE}, ptr @ke.sites, i64 {index})"

    @property
    def lines(self) -> list[str]:
        sites = f"[{len(self._sites)} x {_SITE}] [{', '.join(self._sites)}]"
        named = [*self._names.items(), (sites, "@ke.sites")]
        return [f"{name} = private constant {value}" for value, name in named]

    def _defined(self, value: str) -> str:
        return "ptr " + self._names.setdefault(value, f"@ke.constant.{len(self._names)}")
