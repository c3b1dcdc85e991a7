"""Readers for what the ROCm profilers write. Formats are told apart by content."""
