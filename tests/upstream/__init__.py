"""NumPy's and SciPy's own installed tests, run on the installed tunedlib by `make upstream`."""
