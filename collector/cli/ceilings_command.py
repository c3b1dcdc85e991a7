from typing import Any

import click

from collector.cli import measuring, parameters, terminal
from collector.collecting.batch import choose_backend
from collector.store import benchmarks
from collector.store.project import find_project


@click.command("ceilings")
@parameters.param_option
@measuring.gpu_option
@measuring.protocol_options
def command(**options: Any) -> None:
    """Measure this device's stream bandwidth and fp32 FMA rate, and store them as evidence.

    Rooflines then show these beside the datasheet's roofs. It needs a GPU: nothing is simulated.
    """
    project = find_project()
    sizes = parameters.planned(benchmarks.ceilings(), options["params"])
    with terminal.showing_progress() as progress:
        chosen = measuring.run_options(options, purpose="ceiling")
        backend = choose_backend("rocm", project, chosen, progress)
        plans = [plan for each in sizes for plan in each]
        status = measuring.measure_all(backend, plans, project, progress, options)
    click.get_current_context().exit(status)
