"""Recipes: each turns a window into one model input.

A recipe is a frozen record, stored in the model's card, with `shape(window_s)` and
`fill(window, out)`, which writes every element of the float32 array `out`.
"""

from .kardan import EventLists, Kardan

Recipe = EventLists | Kardan
