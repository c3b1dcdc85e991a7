import os

import click

from collector.cli import terminal
from collector.store.project import find_project
from collector.store.scaffold import new_benchmark


@click.command("new")
@click.argument("name")
@click.option(
    "--command", "is_command", is_flag=True, help="Measure your own program, not kernel source."
)
@click.option(
    "--from", "original", metavar="BENCHMARK", help="Start from a copy of this benchmark."
)
def command(name: str, is_command: bool, original: str | None) -> None:
    """Start the benchmark NAME in kernels/, as a working example to edit."""
    if is_command and original:
        raise click.UsageError("--command and --from each choose the starting point; give one.")
    folder = new_benchmark(find_project(), name, is_command, original)
    terminal.echo(
        f"Wrote {os.path.relpath(folder)}/: {', '.join(sorted(p.name for p in folder.iterdir()))}"
    )
    check = "" if is_command else f"`collect check {name}` and "
    terminal.echo(f"Edit it, then {check}`collect run {name}`.")
