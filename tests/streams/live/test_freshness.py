from gazetask.streams.live.freshness import Freshness


def test_a_backlog_is_stale_until_it_is_worked_off():
    freshness = Freshness()
    freshness.drained(0, 0.001)
    lags_s = (0.001, 0.9, 5, 2, 0.9, 0.3, 0.1, 0.9)
    assert [freshness.is_stale(lag_s) for lag_s in lags_s] == [0, 0, 1, 1, 1, 1, 0, 0]


def test_a_lag_that_lasts_with_nothing_waiting_is_the_sources_clock():
    freshness = Freshness()
    freshness.drained(0, 0.001)
    verdicts = []
    for hop in range(20):
        verdicts.append(freshness.is_stale(100))
        freshness.drained(hop / 10, 100)
    assert all(verdicts[:10]) and not any(verdicts[13:])
    assert freshness.is_stale(105)
