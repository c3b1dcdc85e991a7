"""The front end for real kernels, from the trace that the CPU executor records."""

from collector.simulator.recorded.launch import RecordedLaunch
from collector.simulator.recorded.recording import COLUMNS, EVENTS, Spot, WaveTable, WaveWork

__all__ = ["COLUMNS", "EVENTS", "RecordedLaunch", "Spot", "WaveTable", "WaveWork"]
