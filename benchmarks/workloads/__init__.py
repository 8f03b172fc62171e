"""One module for each workload. `benchmarks.workload` says what they hold."""
