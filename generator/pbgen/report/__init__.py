"""What users read: explanations, benchmarks, and the page on a tuning run."""
