"""As `numpy.lib`, for code that looks there."""

from outcore.lib import stride_tricks

__all__ = ["stride_tricks"]
