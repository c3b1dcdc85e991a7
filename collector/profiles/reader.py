"""Reads one file, choosing the reader by what the file holds."""

import itertools
from pathlib import Path

from collector.model.errors import InputError
from collector.model.profile import Profile
from collector.profiles import databases, devices, json_results
from collector.profiles.dispatches import read_dispatches
from collector.profiles.opening import NoKernelsError, as_text, bounded_lines, open_bytes
from collector.profiles.plain_traces import read_plain_trace
from collector.profiles.stats import read_stats
from collector.profiles.table import Table, find_table

_MAX_ROCMINFO_LINES = 100_000


def read_file(path: Path, source: str | None = None) -> Profile:
    """`source` is the file's name in messages, by default its path."""
    source = source or str(path)
    with open_bytes(path, source) as content:
        if profile := read_plain_trace(content, source):
            return profile
    return _read_any(path, source)


def _read_any(path: Path, source: str) -> Profile:
    with open_bytes(path, source) as content:
        head = content.peek(256)[:256]
        if not head:
            raise (InputError if "kernel_" in path.name else NoKernelsError)(
                f"{source} is empty.", "The profiler may have been killed; profile again."
            )
        if head.startswith(databases.MAGIC):
            return databases.read_database(path, content, source)
        if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise NoKernelsError(
                f"{source} is a workbook or a zip archive.", "Unpack it, or give the CSV itself."
            )
        if json_results.MARK.encode() in head and b"{" in head[:16]:
            return json_results.read_json(content, source)
        lines = bounded_lines(as_text(content), source)
        table, seen = find_table(lines, source)
        if table is not None:
            return _read_table(table)
        if any("HSA System Attributes" in line or "HSA Agents" in line for line in seen):
            text = itertools.islice(itertools.chain(seen, lines), _MAX_ROCMINFO_LINES)
            gpus = devices.parse_rocminfo(text)
            return Profile(source, "rocminfo", gpus=gpus, has_times=False, is_private=True)
    raise NoKernelsError(
        f"{source} is not profiler output: no known header or format was found.",
        "Give a file or folder written by rocprofv3, rocprofv2, rocprof or rocprof-compute.",
    )


def _read_table(table: Table) -> Profile:
    if table.has("agenttype", "cucount"):
        return devices.read_agent_info(table)
    if table.has("gpuarch"):
        return devices.read_sysinfo(table)
    if table.has("hbmbw"):
        return devices.read_roofline(table)
    if table.has("calls") or table.has("totaldurationns"):
        return read_stats(table)
    if table.has("kernel"):
        return read_dispatches(table)
    raise NoKernelsError(
        f"{table.source}: its rows are not kernels (it has no Kernel_Name column): "
        "it traces API calls or copies.",
        "Give the kernel trace, *_kernel_trace.csv.",
    )
