import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import click

from collector.analysis.simulated_accuracy import likely_words
from collector.benchmarks import loading
from collector.benchmarks.plan import Plan
from collector.builds.compiling import build_cache
from collector.cli import parameters, terminal
from collector.model import units
from collector.model.manifest import SIMULATED
from collector.model.settings import Settings
from collector.runs.backends.simulated.estimates import Estimate, VariantEstimator
from collector.runs.backends.simulated.simulating import project_topology
from collector.simulator.explaining.explainer import Explainer
from collector.simulator.topology import load_topology, overrides_of
from collector.store.project import optional_project

LEAST_SHOWN_SHARE = 0.01


@click.command("simulate")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@parameters.param_option
@click.option(
    "--cache",
    type=click.Choice(["cold", "warm"]),
    default="cold",
    show_default=True,
    help="warm starts with the buffers in whichever cache can hold them.",
)
@click.option(
    "--topology",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="YAML that overrides the device, in place of the project's topology.yaml.",
)
@parameters.json_option
def command(
    names: tuple[str, ...],
    params: tuple[str, ...],
    cache: Literal["cold", "warm"],
    topology: Path | None,
    as_json: bool,
) -> None:
    """Print each variant's simulated time, and where it goes. Nothing is measured or stored.

    A kernel is traced on the CPU; `collect check` says whether it is right. A tile model is first
    replayed at the `check` sizes, and one that is wrong gets no figure.
    """
    project = optional_project()
    settings = project.settings if project else Settings()
    modelled = load_topology(topology) if topology else project_topology(project)
    entries, is_wrong = [], False
    with build_cache(project) as folder:
        explainer = Explainer(folder, modelled)
        estimator = VariantEstimator(settings, modelled, cache, explainer)
        for plan in itertools.chain(*parameters.planned(loading.select(project, names), params)):
            device, estimates = estimator.device(plan), estimator.estimates(plan)
            is_wrong |= any(e.failures and e.variant.spec.expect != "wrong" for e in estimates)
            about = {"kernel": plan.definition.name, "params": dict(plan.params)}
            entries += [
                {**_as_json(e, estimates), **about, "device": device.key} for e in estimates
            ]
            if not as_json:
                name = f"a modified {device.name}" if overrides_of(modelled) else device.name
                _show(plan, estimates, f"{name}, {cache} cache")
    if as_json:
        terminal.echo_json({"data_source": SIMULATED, "cache": cache, "variants": entries})
    if is_wrong:
        click.get_current_context().exit(1)


def _speedup(estimate: Estimate, estimates: Sequence[Estimate]) -> float | None:
    baseline = next((each for each in estimates if each.variant.role == "baseline"), None)
    if baseline is None or estimate.variant.role != "iteration" or estimate.method == "roofline":
        return None
    if "wrong" in (baseline.variant.spec.expect, estimate.variant.spec.expect):
        return None
    return baseline.time_ns / estimate.time_ns if baseline.time_ns and estimate.time_ns else None


def _as_json(estimate: Estimate, estimates: Sequence[Estimate]) -> dict[str, Any]:
    return {
        **estimate.as_json(),
        "speedup": _speedup(estimate, estimates),
        "expect": estimate.variant.spec.expect,
        "model_verified": not estimate.failures
        if estimate.verifications and estimate.method == "model"
        else None,
        "failure": next(iter(estimate.failures), None),
    }


def _show(plan: Plan, estimates: Sequence[Estimate], device: str) -> None:
    size = f" ({units.parameters(plan.params)})" if plan.params else ""
    terminal.echo(f"{plan.definition.name}{size}: {SIMULATED}, not measured; {device}")
    rows = [
        [
            estimate.variant.name,
            units.duration(estimate.time_ns),
            likely_words(estimate.time_ns) if estimate.time_ns and estimate.simulation else "",
            units.ratio(_speedup(estimate, estimates)),
            _standing(estimate),
            _shares(estimate),
        ]
        for estimate in estimates
    ]
    header = ["Variant", "Time", "Real time", "Speedup", "From", "Where the time goes"]
    terminal.echo_table(header, rows, left=(0, 2, 4, 5))
    for estimate in estimates:
        name = estimate.variant.name
        if estimate.failures:
            terminal.echo(f"  {name} gets no figure: {estimate.failures[0]}", colour="red")
        elif estimate.not_traced:
            terminal.echo(f"  {name} was not traced: {estimate.not_traced}")
        elif estimate.variant.spec.expect == "wrong":
            terminal.echo(f'  {name} is marked expect = "wrong", so it gets no speedup.')
    if any(estimate.method == "roofline" for estimate in estimates):
        terminal.echo(
            "  Nothing could be simulated: this is the roofline, the least time possible."
        )
    terminal.echo()


def _standing(estimate: Estimate) -> str:
    if estimate.method != "model":
        return (
            "its traced source"
            if estimate.simulation
            else "the roofline"
            if estimate.time_ns
            else ""
        )
    if not estimate.verifications:
        return "a tile model, not verified"
    return "a tile model, wrong" if estimate.failures else "a tile model, verified"


def _shares(estimate: Estimate) -> str:
    total = estimate.time_ns or 0
    return ", ".join(
        f"{cause} {part / total:.0%}"
        for cause, part in estimate.breakdown.items()
        if part >= LEAST_SHOWN_SHARE * total
    )
