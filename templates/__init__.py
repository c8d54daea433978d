"""The hand-written C: the runtime and the vector layer."""
