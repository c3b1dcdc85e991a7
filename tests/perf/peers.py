"""The peers and floors that the tool is timed against, each with the same amount of data."""

import json
import random
import subprocess
import sys

DAY = 86_400
ASV_COLUMNS = ["result", "params", "version", "started_at", "duration"]
ASV_COLUMNS += [
    f"stats_{name}" for name in ("ci_99_a", "ci_99_b", "q_25", "q_75", "number", "repeat")
]


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def asv_project(kernels, runs, root):
    """A commit for each run, and a benchmark of two variants for each kernel."""
    subprocess.run(["git", "init", "-q", "-b", "main", root / "repo"], check=True)
    git = ["git", "-C", root / "repo"]
    stamps = [1_735_689_600 + run * DAY for run in range(runs)]
    stream = "".join(
        f"commit refs/heads/main\ncommitter a <a@b.invalid> {t} +0000\ndata 0\n" for t in stamps
    )
    subprocess.run([*git, "fast-import", "--quiet"], input=stream, text=True, check=True)
    commits = subprocess.check_output([*git, "rev-list", "--reverse", "main"], text=True).split()

    rng, variants = random.Random(0), [["'baseline'", "'optimized'"]]
    times = {f"kernels.time_{number:04}": rng.uniform(4e-5, 2e-3) for number in range(kernels)}
    about = {"code": "", "type": "time", "unit": "seconds", "version": "1", "params": variants}
    listed = {name: {"name": name, "param_names": ["variant"], **about} for name in times}
    write_json(root / "asv.conf.json", {"version": 1, "repo": "repo", "branches": ["main"]})
    write_json(root / "results/benchmarks.json", {"version": 2, **listed})
    write_json(root / "results/gpu/machine.json", {"version": 1, "machine": "gpu"})
    for run, (commit, stamp) in enumerate(zip(commits, stamps, strict=True)):
        rows = {}
        for number, (name, time) in enumerate(times.items()):
            step = 1.3 if number % 10 == 0 and 2 * run >= runs else 1
            pair = [time * share * step * rng.gauss(1, 0.01) for share in (1, 0.6)]
            spread = [[value * factor for value in pair] for factor in (0.98, 1.02, 0.99, 1.01)]
            rows[name] = [pair, variants, "1", 1000 * stamp, 1, *spread, [1, 1], [10, 10]]
        result = {"version": 2, "commit_hash": commit, "date": 1000 * stamp, "env_name": "e"}
        result |= {"params": {"machine": "gpu"}, "python": "3", "requirements": {}, "env_vars": {}}
        result |= {"result_columns": ASV_COLUMNS, "results": rows, "durations": {}}
        write_json(root / f"results/gpu/{commit[:8]}-e.json", result)


def material_project(pages, root):
    """Stock Material, with trivial pages outside the navigation."""
    (root / "docs/pages").mkdir(parents=True)
    (root / "docs/index.md").write_text("# Home\n")
    for number in range(pages):
        (root / f"docs/pages/{number}.md").write_text(f"# Page {number}\n\nOne line.\n")
    config = "site_name: Floor\ntheme: {name: material}\nnav: [index.md]\nnot_in_nav: /pages/*\n"
    (root / "mkdocs.yml").write_text(config)


PANDAS_READ = """
import sys, pandas
pandas.read_csv(sys.argv[1], usecols=["Kernel_Name", "Start_Timestamp", "End_Timestamp"])
"""


HTA_REPORT = """
import logging
import sys
import warnings
from hta.trace_analysis import TraceAnalysis

logging.disable()
warnings.simplefilter("ignore")
for folder in sys.argv[1:]:
    analysis = TraceAnalysis(trace_dir=folder)
    analysis.get_temporal_breakdown(visualize=False)
    analysis.get_gpu_kernel_breakdown(visualize=False)
    del analysis
"""


def python_with_hta(work):
    """In an environment of its own, since it fails under pandas 3."""
    subprocess.run([sys.executable, "-m", "venv", work / "hta"], check=True)
    packages = ["HolisticTraceAnalysis==0.5.0", "pandas==2.3.3"]
    subprocess.run([work / "hta/bin/pip", "install", "--quiet", *packages], check=True)
    return work / "hta/bin/python"


# The least that any build must do: hash and copy every file, and write a page for each run.
BARE_BUILD = """
import hashlib, os
for folder, _, names in os.walk("docs/benchmark_runs"):
    target = "site" + folder.removeprefix("docs")
    os.makedirs(target)
    for name in (name for name in names if not name.startswith(".")):
        with open(f"{folder}/{name}", "rb", 0) as old, open(f"{target}/{name}", "wb", 0) as new:
            hashlib.sha256(data := old.read()).digest()
            new.write(data)
    if "manifest.json" in names:
        with open(f"{target}/index.html", "wb", 0) as page:
            page.write(bytes(7000))
"""
