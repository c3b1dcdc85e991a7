"""Pages and charts, as plain functions from results to files."""
