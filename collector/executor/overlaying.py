"""Runs a whole program so that it changes none of the user's files. See overlay/main.cpp."""

import os
import shutil
import stat
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from collector.executor.building import CpuBinary
from collector.executor.execution import Launcher, execute
from collector.executor.launch_records import ProgramRun
from collector.model.errors import ToolError


class Overlay:
    """Each execution starts from the files as they are, and from the same standard input."""

    def __init__(self, tool: Path, work: Path, folder: Path, stdin: IO[bytes] | None) -> None:
        self._tool, self.work = tool, work.resolve()
        self._folder, self._stdin = folder.resolve(), stdin
        (work / "stdin").touch()
        if stdin and stat.S_ISREG(os.fstat(stdin.fileno()).st_mode):
            # The shell may read on from here, as in: while read f; do collect check $f; done <list
            offset = os.lseek(stdin.fileno(), 0, os.SEEK_CUR)
            with (work / "stdin").open("wb") as kept:
                shutil.copyfileobj(stdin, kept)
            os.lseek(stdin.fileno(), offset, os.SEEK_SET)
            self._stdin = None

    def run(
        self, binary: CpuBinary, arguments: Sequence[str], timeout: float, **settings: object
    ) -> ProgramRun:
        """The files that it wrote last as long as `work` does."""
        own = Path(tempfile.mkdtemp(dir=self.work))
        store = own / "files"
        store.mkdir()
        launcher = Launcher([str(self._tool), str(self.work), str(store)], self._stdin)
        execution = execute(binary, arguments, self._folder, own, timeout, launcher, **settings)
        if (store / "error").exists():
            raise ToolError(
                "The program could not be run apart from your files, which are unchanged "
                f"({(store / 'error').read_text('utf-8', 'replace')}).",
                "This needs free space in TMPDIR, and ptrace, which Docker allows by default. It "
                "does not work under a debugger or an emulator.",
            )
        listed = (store / "written").read_bytes() if (store / "written").exists() else b""
        paths = [Path(os.fsdecode(path)) for path in listed.split(b"\0")[:-1]]
        written = dict(zip(map(self._shown, paths[::2]), paths[1::2], strict=True))
        return ProgramRun(execution, written)

    def _shown(self, path: Path) -> str:
        return str(path.relative_to(self._folder) if path.is_relative_to(self._folder) else path)
