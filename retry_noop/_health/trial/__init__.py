"""A scripted model and a scratch DSH, for the demo, the doctor, tests and benchmarks."""
