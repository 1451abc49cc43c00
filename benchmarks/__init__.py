"""Every feature timed beside what a user would otherwise call: `python -m benchmarks`."""
