"""Checking kernel source on the CPU."""
