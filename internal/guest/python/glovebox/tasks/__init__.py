"""Trusted jobs, each run in a sandbox that has seen no user code."""
