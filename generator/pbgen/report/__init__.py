"""What users read: explanations and benchmarks."""
