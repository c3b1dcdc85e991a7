import dataclasses
from collections.abc import Sequence
from typing import Any

import click

from collector.cli import measuring, parameters, terminal
from collector.collecting.batch import choose_backend
from collector.model.errors import InputError
from collector.model.plan import Definition
from collector.store import benchmarks
from collector.store.project import find_project


@click.command("run")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@measuring.backend_option
@parameters.param_option
@measuring.placement_options
@measuring.cache_option
@click.option("--counters", is_flag=True, help="Collect hardware counters once the times are safe.")
@measuring.hipify_option
@parameters.series_option
@parameters.note_option
@measuring.protocol_options
@measuring.resume_option
@click.option("--dry-run", is_flag=True, help="Print the commands, and run none.")
def command(names: tuple[str, ...], **options: Any) -> None:
    """Build, verify and time benchmarks, then store and commit each run.

    With no NAME it takes the project's kernels/, or the bundled benchmarks if there are none.
    """
    project, chosen = find_project(), measuring.run_options(options)
    definitions = _profiled(benchmarks.select(project, names), were_named=bool(names))
    plans = [plan for each in parameters.planned(definitions, options["params"]) for plan in each]
    if not options["dry_run"]:
        click.get_current_context().exit(measuring.measure_all(plans, project, chosen, options))
    where, choice = measuring.placement(options)
    with terminal.showing_progress() as progress:
        backend = choose_backend(
            choice, project, dataclasses.replace(chosen, gpu=where.only_gpu), progress
        )
    for plan in plans:
        terminal.echo("\n".join([f"# {plan.definition.name}", *backend.describe(plan)]))


def _profiled(definitions: Sequence[Definition], were_named: bool) -> list[Definition]:
    kept = [definition for definition in definitions if not definition.benchmark.is_self_timed]
    for definition in definitions:
        if definition not in kept and (were_named or not kept):
            name = definition.name
            raise InputError(
                f"{name} times itself, so there is nothing to profile.",
                f"Use `collect tune {name}`.",
            )
    return kept
