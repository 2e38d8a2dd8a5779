"""A harness that makes coding agents prove their work. The Python API is `hpp.app`."""

__version__ = "0.1.1"
