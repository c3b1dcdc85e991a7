import sys

import click
from rich import progress as bars
from rich.console import Console

from collector.cli import terminal
from collector.toolchain.clang.discovery import toolchain_folder
from collector.toolchain.clang.installing import set_up
from collector.toolchain.clang.pins import ToolchainPart


class _Downloads:
    """A bar while a part arrives, on a terminal; a line for each step anywhere."""

    def __init__(self) -> None:
        self.bar = bars.Progress(
            bars.BarColumn(),
            bars.DownloadColumn(),
            bars.TransferSpeedColumn(),
            bars.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            disable=not sys.stderr.isatty(),
        )
        self._task = self.bar.add_task("")

    def step(self, text: str) -> None:
        self.bar.stop()
        self.bar.reset(self._task)
        terminal.echo(text, err=True)

    def downloaded(self, part: ToolchainPart, size: int) -> None:
        self.bar.update(self._task, total=part.size, completed=size)
        self.bar.start()


@click.command("setup")
@click.option(
    "--all",
    "installs_all",
    is_flag=True,
    help="Install every part, as for a folder to copy to a machine with no network.",
)
def command(installs_all: bool) -> None:
    """Install what is missing of clang, HIP's headers and the libraries' headers, and test them.

    Checking, explaining and simulating kernels need them; importing and the site do not. Where
    ROCm is installed, only the libraries' headers are downloaded. It needs no root, and installs
    into your cache folder, or the folder that KERNEL_EVIDENCE_TOOLCHAIN names.
    """
    downloads = _Downloads()
    try:
        clang = set_up(downloads, installs_all)
    finally:
        downloads.bar.stop()
    if installs_all:
        terminal.echo(f"The whole toolchain is in {toolchain_folder()}.")
    terminal.echo(f"Ready: {clang.description}.")
