"""What the commands that measure have in common: their options, and the loop over plans."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from collector.cli import parameters, terminal
from collector.cli.results import show_run
from collector.collecting.backend import Backend
from collector.collecting.batch import Failed, run_batch
from collector.collecting.options import RunOptions
from collector.model import protocol
from collector.model.errors import InputError, ToolError
from collector.model.plan import Plan
from collector.store.project import Project
from collector.toolchain import git

backend_option = click.option(
    "--backend",
    type=click.Choice(["auto", "rocm", "simulated"]),
    default="auto",
    show_default=True,
    help="auto measures where there is an AMD GPU, and otherwise simulates.",
)
timeout_option = click.option(
    "--timeout",
    type=parameters.SECONDS,
    default=protocol.DEFAULT_TIMEOUT_S,
    show_default=True,
    metavar="S",
    help="Seconds allowed to each process.",
)
gpu_option = click.option(
    "--gpu", type=click.IntRange(0), metavar="N", help="The GPU, counted as rocminfo lists them."
)
hipify_option = click.option(
    "--hipify",
    type=click.Choice(["perl", "clang"]),
    default="perl",
    show_default=True,
    help="Which hipify; clang needs CUDA's headers.",
)
protocol_options: Callable[[Any], Any] = parameters.stacked(
    click.option(
        "--repeats",
        type=click.IntRange(1, 1000),
        metavar="N",
        help=f"Processes for each variant.  [default: {protocol.DEFAULT_REPEATS}, then up to "
        f"{protocol.DEFAULT_MAX_REPEATS} while the interval is wide]",
    ),
    click.option(
        "--max-repeats",
        type=click.IntRange(1, 1000),
        metavar="N",
        help=f"Add processes, up to N, until the interval is within {protocol.TIGHT_INTERVAL:.0%}.",
    ),
    timeout_option,
    parameters.no_commit_option,
    click.option("--push", is_flag=True, help="Push after each commit."),
)


def run_options(options: Mapping[str, Any], **fixed: Any) -> RunOptions:
    repeats, most = options["repeats"], options["max_repeats"]
    if repeats and most and most < repeats:
        raise InputError("--max-repeats is less than --repeats.", "Raise it, or leave it out.")
    if options["push"] and options["no_commit"]:
        raise InputError("--push has nothing to push with --no-commit.", "Leave one out.")
    chosen = {key: options[key] for key in RunOptions.__dataclass_fields__ if key in options}
    counts = {
        "repeats": repeats or min(protocol.DEFAULT_REPEATS, most or protocol.DEFAULT_REPEATS),
        "max_repeats": most or repeats or protocol.DEFAULT_MAX_REPEATS,
    }
    return RunOptions(**{**chosen, **counts, **fixed})


def measure_all(
    backend: Backend,
    plans: Sequence[Plan],
    project: Project,
    progress: terminal.TerminalProgress,
    options: Mapping[str, Any],
) -> int:
    """Returns the exit code: the gravest of all that happened."""
    status, failed = 0, []
    resuming, committing = options.get("resume", False), not options["no_commit"]
    push_error = None
    for event in run_batch(
        backend, plans, project, progress, resuming=resuming, committing=committing
    ):
        progress.pause()
        if isinstance(event, Failed):
            terminal.echo(f"Error: {event.error}\n", err=True)
            status = max(status, event.error.exit_code)
            failed.append(event.plan.definition.name)
            continue
        result = show_run(project, event.run, event.is_new)
        if any(v.record.failures and v.record.expect != "wrong" for v in result.variants):
            status = max(status, 1)
        if options["push"] and event.run.manifest.is_live:
            try:
                git.push(project.root)
                push_error = None
            except ToolError as error:
                push_error = error
    if failed and len(plans) > 1:
        names = ", ".join(dict.fromkeys(failed))
        terminal.echo(f"Not finished: {names}. --resume does only what is missing.", err=True)
    if push_error:
        raise push_error
    return status
