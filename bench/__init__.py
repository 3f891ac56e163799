"""Benchmarks. `make bench` runs this package."""
