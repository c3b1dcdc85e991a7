"""Builds, verifies, times and stores. Each back end stamps its own label."""
