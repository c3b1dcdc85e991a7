"""Legacy rocprof: no `--` before the program, and names that end in [clone .kd]."""

import argparse
import sys
from pathlib import Path

import formats
import machine
import tracing

parser = argparse.ArgumentParser(prog="rocprof")
parser.add_argument("--stats", action="store_true")
parser.add_argument("--hsa-trace", action="store_true")
parser.add_argument("-i")
parser.add_argument("-o", required=True)
parser.add_argument("app", nargs=argparse.REMAINDER)
options = parser.parse_args()
if "--" in sys.argv or not options.o.endswith(".csv"):
    sys.exit("Wrong option")

counters = tracing.listed_counters(options.i) if options.i else []
if {"GPU_UTIL", "OccupancyPercent"} & set(counters):
    sys.exit("Error: input metric is not supported on this hardware")
tracing.require_slots(counters)
output = Path(options.o)
dispatches = tracing.trace("rocprof", options.app, output.parent, bool(counters))
dispatches = [
    d._replace(name=d.name + (" [clone .kd]" if "(" in d.name else ".kd")) for d in dispatches
]
tracing.write_csv(output, formats.legacy_rows(dispatches, counters, tracing.counter_value))
if options.stats:
    tracing.write_csv(output.with_suffix(".stats.csv"), formats.stats_rows(dispatches, legacy=True))
output.with_suffix(".sysinfo.txt").write_text(
    formats.rocminfo_text(dict(enumerate(machine.ALL_GPUS)))
)
