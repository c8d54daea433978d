"""Turns algorithms with choices, written once in Python, into a wheel tuned for one machine."""
