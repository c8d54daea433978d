"""Micro-benchmarks, one a file: a kernel in the language, and `read`, which interprets it.

`read(rig, known)` gives fields of the Machine record, and may use those of the probes before it.
"""

ORDER = ("clock", "registers", "fma", "caches", "line", "cores", "bandwidth", "wake")
