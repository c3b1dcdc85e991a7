"""Turns the LLVM IR of a device pass for gfx942 into IR that runs on the CPU executor.

retargeting.py makes it valid for the CPU, LLVM's `opt` inlines it, instrumenting.py adds the
executor's hooks, and tables.py describes the result to the runtime.
"""
