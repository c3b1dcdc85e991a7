"""A check's results where teams work: known faults, SARIF, and a pull request's summary."""
