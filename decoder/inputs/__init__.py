"""Recipes: each turns a window into one model input.

A recipe is a frozen record, stored in the model's card, with `shape(window_s)` and
`fill(window, out)`, which writes every element of the float32 array `out`.
"""

from .general import General, GeneralCuts
from .image import Image
from .kardan import EventLists, Kardan
from .timeline import Timeline
from .trace import Trace

Recipe = General | GeneralCuts | EventLists | Kardan | Timeline | Image | Trace

__all__ = ["EventLists", "General", "GeneralCuts", "Image", "Kardan", "Recipe", "Timeline", "Trace"]
