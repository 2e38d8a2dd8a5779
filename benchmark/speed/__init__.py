"""Speed, measured on whole processes beside the reference. Run `python -m benchmark.speed`."""
