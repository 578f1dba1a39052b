"""Benchmarks. Each runs as `python -m bench.NAME`; docs/benchmarks.md has the method."""
