"""Whether a decision is new enough to act on."""

import math
import statistics
from collections import deque

STALE_S = 1.0
CAUGHT_UP_S = 0.25
PATIENCE_S = 1.0


class Freshness:
    """A decision is stale from when its sample is `STALE_S` old until the backlog has been worked off.

    Some sources stamp with a clock of their own. A lag that lasts while no sample is waiting is
    therefore put down to the clock, and not counted as age.
    """

    def __init__(self) -> None:
        self._skew_s = math.inf
        self._stale = False
        self._idle_since: float | None = None
        self._lags_s: deque[float] = deque(maxlen=25)

    @property
    def latency_ms(self) -> float | None:
        return round(1e3 * statistics.median(tuple(self._lags_s)), 3) if self._lags_s else None

    def is_stale(self, lag_s: float) -> bool:
        """Judge a decision whose newest sample was stamped `lag_s` ago."""
        self._lags_s.append(lag_s)
        self._stale = lag_s - self._skew_s > (CAUGHT_UP_S if self._stale else STALE_S)
        return self._stale

    def drained(self, now: float, lag_s: float) -> None:
        """Say that no sample is waiting, and how long ago the last one was stamped."""
        if not self._stale:
            self._idle_since = None
        elif self._idle_since is None:
            self._idle_since = now
        elif now - self._idle_since > PATIENCE_S:
            self._skew_s = math.inf
        self._skew_s = max(0.0, min(self._skew_s, lag_s))
