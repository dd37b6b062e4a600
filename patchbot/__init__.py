"""Carries patch series to new upstream releases."""

__version__ = "0.1.0"
