"""The only code that starts processes: ROCm's tools, compilers and git."""
