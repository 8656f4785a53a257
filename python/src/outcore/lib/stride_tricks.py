"""As `numpy.lib.stride_tricks`."""

from outcore._functions import sliding_window_view

__all__ = ["sliding_window_view"]
