"""Frozen records, units, the hardware table and errors."""
