"""Learns the files, flags, programs and tests of a repository from its build."""
