"""`make accuracy`: the simulator's error on your benchmarks whose MI300X times are published.

A FOLDER holds kernels/NAME/ for each benchmark, and published.json, which maps each NAME to:
time_ns, cache ("warm" or "cold"), kind, repo, commit, evidence (the file with the time), and
optionally job (the same for variants of one job). The benchmark's first variant is simulated.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Literal

from pydantic import PositiveFloat, TypeAdapter

from collector.analysis import simulated_accuracy
from collector.analysis.simulated_accuracy import PublishedTime, published_times
from collector.benchmarks import loading
from collector.benchmarks.plan import plans
from collector.model.record import Record
from collector.simulator.explaining.explainer import Explainer
from collector.simulator.simulation import simulate
from collector.simulator.topology import bundled_topology
from tests.support.tools import ROOT

ROWS = Path(simulated_accuracy.__file__).with_suffix(".json")


class Publication(Record):
    time_ns: PositiveFloat
    cache: Literal["warm", "cold"]
    kind: str
    repo: str
    commit: str
    evidence: str
    job: str | None = None


def publications_in(folder):
    text = (folder / "published.json").read_bytes()
    return TypeAdapter(dict[str, Publication]).validate_json(text)


def simulator_commit():
    """It ends in -dirty if the tree has changes that are not committed."""
    describe = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    return subprocess.check_output(describe, cwd=ROOT, text=True).strip()


def simulated_row(folder, name, published, is_unseen, cache):
    topology = bundled_topology()
    (plan,) = plans(loading.load(folder / "kernels" / name), {})
    launches = Explainer(cache, topology).traced(plan, plan.variants[0])
    simulation = simulate(launches, topology, warm=published.cache == "warm")
    return PublishedTime(
        name=name,
        kind=published.kind,
        job=published.job,
        is_unseen=is_unseen,
        published_ns=round(published.time_ns),
        simulated_ns=round(simulation.time_ns),
        bytes=plan.bytes,
        source=published.repo,
        source_commit=published.commit,
        evidence=published.evidence,
        simulator_commit=simulator_commit(),
    )


def record(rows):
    """The other recorded rows stay, since they cannot be simulated again from here."""
    merged = {(row.source, row.name): row for row in (*published_times(), *rows)}
    lines = ",\n".join(json.dumps(row.model_dump()) for row in merged.values())
    ROWS.write_text(f"[\n{lines}\n]\n")


def main(words=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--unseen", type=Path, metavar="FOLDER", help="did not inform the model")
    parser.add_argument("--in-sample", type=Path, metavar="FOLDER", help="did inform the model")
    parser.add_argument("--write", action="store_true", help=f"record the rows in {ROWS.name}")
    options = parser.parse_args(words)
    samples = [(options.unseen, True), (options.in_sample, False)]
    try:
        wanted = [
            (folder, name, published, is_unseen)
            for folder, is_unseen in samples
            if folder
            for name, published in publications_in(folder).items()
        ]
    except (OSError, ValueError) as error:
        parser.error(f"published.json cannot be read (--help gives its keys): {error}")
    if not wanted:
        parser.error("there is nothing to simulate. Name a folder: make accuracy UNSEEN=FOLDER")
    with tempfile.TemporaryDirectory() as cache:
        rows = [simulated_row(*each, Path(cache)) for each in wanted]
    for row in rows:
        print(f"{row.name:24} {row.simulated_ns:14,.0f} ns {row.error:+5.0%}")
    if options.write:
        record(rows)


if __name__ == "__main__":
    main()
