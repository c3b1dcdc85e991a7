"""Measuring on an AMD GPU."""
