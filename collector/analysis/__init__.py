"""Summaries, statistics, roofline, occupancy, history and findings. No I/O."""
