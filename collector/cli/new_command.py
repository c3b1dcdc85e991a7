import os

import click

from collector.cli import terminal
from collector.store.project import find_project
from collector.store.scaffold import new_benchmark

_NEXT_STEPS = {"kernel": ("check", "run"), "command": ("run",), "self_timed": ("tune",)}


@click.command("new")
@click.argument("name")
@click.option(
    "--command", "is_command", is_flag=True, help="For your own program, not kernel source."
)
@click.option("--self-timed", is_flag=True, help="For a program that times itself, to tune.")
@click.option("--from", "original", metavar="BENCHMARK", help="Start from a copy of this one.")
def command(name: str, is_command: bool, self_timed: bool, original: str | None) -> None:
    """Start the benchmark NAME in kernels/, from an example to edit."""
    if is_command + self_timed + bool(original) > 1:
        raise click.UsageError("Give only one of --command, --self-timed and --from.")
    kind = "command" if is_command else "self_timed" if self_timed else "kernel"
    folder = new_benchmark(find_project(), name, kind, original)
    files = ", ".join(sorted(path.name for path in folder.iterdir()))
    terminal.echo(f"Wrote {os.path.relpath(folder)}/: {files}")
    steps = " and ".join(f"`collect {step} {name}`" for step in _NEXT_STEPS[kind])
    terminal.echo(f"Edit it, then {steps}.")
