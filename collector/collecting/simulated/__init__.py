"""Estimating with no GPU."""
