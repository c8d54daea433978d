"""Micro-benchmarks."""
