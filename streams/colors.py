"""The colours of every plot and page, from Okabe and Ito's palette for colour-blind viewers."""

TASK_COLORS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#555555")
"""Taken in the order of a model's tasks, and again from the start if there are more."""

EVENT_COLORS = {
    "fixation": "#0072B2",
    "saccade": "#D55E00",
    "pso": "#E69F00",
    "blink": "#CC79A7",
    "lost": "#999999",
}
