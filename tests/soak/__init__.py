"""A long run of the installed tunedlib, by `make soak`."""
