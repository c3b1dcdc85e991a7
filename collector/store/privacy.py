"""Keeps this machine's names and secrets out of what is stored."""

import getpass
import re
import socket
from pathlib import Path
from typing import Literal, TypeVar, get_args, get_origin

from collector.model.record import Record
from collector.model.redacting import SECRET, replaced, secrets_of_environment
from collector.model.secret_rules import is_secret_option, secrets_in

_GENERIC_NAMES = ("root", "ubuntu", "user", "localhost")
# Only where a path starts: x/root may be a division.
_PATH_START = r"(?:(?<![\w./)\]])|(?<=-[IL])|(?<=://))"
_USER = r"""[^/\s"',;:()<>\\]+"""
# These name files, or kernels as the raw files spell them, so a change would break the run.
_VERBATIM = frozenset(
    (
        *("kernel", "kernels", "pairs", "name", "extends", "run", "definition", "series_address"),
        *("files", "counter_files", "device_file", "estimate", "sources", "claim_url"),
        *("data_source", "device", "profiler", "candidates", "withheld", "outputs"),
        *("commit", "sha256"),
    )
)

T = TypeVar("T")


class Scrubber:
    """Takes this machine's names and secrets out of text, wherever it is nested."""

    def __init__(self, project_root: Path) -> None:
        self.secrets = secrets_of_environment()
        own = [(project_root, "<project>"), (Path.home(), "~")]
        folders = [(str(folder), new) for folder, new in own if len(folder.parts) > 1]
        homes = [(_path(parent, _USER), "~") for parent in ("/home/", "/Users/")]
        self._homes = [*((_path(folder, "(?=/)"), new) for folder, new in folders), *homes]
        self._rules = [*((_path(folder, r"(?![\w-])"), new) for folder, new in folders), *homes]
        # Only as part of a path or an address: a user or host may be named "test" or "baseline".
        for name, replacement in own_names().items():
            word = re.escape(name)
            in_a_path = rf"(?<=/){word}(?=/)|(?<=@){word}(?![\w-])|(?<![\w-]){word}(?=@)"
            self._rules.append((re.compile(in_a_path), replacement))

    def without_home_paths(self, text: str) -> str:
        """For profilers' files and compiled sources, in which nothing else may change."""
        for pattern, replacement in self._homes:
            text = pattern.sub(replacement, text)
        return text

    def in_text(self, text: str, file_name: str = "") -> str:
        text = replaced(text, secrets_in(text, file_name, self.secrets), lambda _: SECRET)
        for pattern, replacement in self._rules:
            text = pattern.sub(replacement, text)
        return text

    def __call__(self, value: T) -> T:
        if isinstance(value, str):
            return self.in_text(value)  # type: ignore[return-value]
        if isinstance(value, Record):
            fields = type(value).model_fields
            free = (
                k for k in fields if k not in _VERBATIM and not _is_a_choice(fields[k].annotation)
            )
            return value.model_copy(update={key: self(getattr(value, key)) for key in free})
        if isinstance(value, dict):
            return type(value)((k, self._after(f"--{k}", item)) for k, item in value.items())
        if isinstance(value, list | tuple):
            return type(value)(map(self._after, (None, *value), value))
        return value

    def _after(self, flag: object, value: T) -> T | str:
        """Scrubs `value`, and hides all of it if it follows a flag such as --token."""
        if isinstance(flag, str) and isinstance(value, str) and is_secret_option(flag, value):
            return SECRET
        return self(value)


def own_names() -> dict[str, str]:
    """The user's and the host's name, each with what replaces it."""
    names = {_user_name(): "<user>", socket.gethostname(): "<host>"}
    return {n: new for n, new in names.items() if len(n) > 2 and n not in _GENERIC_NAMES}


def _path(start: str, rest: str) -> re.Pattern[str]:
    # The fixed text comes first, which lets the search skip through a large file.
    return re.compile(rf"{re.escape(start)}(?<={_PATH_START}{re.escape(start)}){rest}")


def _is_a_choice(annotation: object) -> bool:
    return any(get_origin(each) is Literal for each in (annotation, *get_args(annotation)))


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return ""
