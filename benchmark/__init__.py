"""The control suite and the speed benchmarks."""
