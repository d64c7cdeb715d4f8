import pytest
from gazetask.decoder.belief import Belief


def follow(answer_at, seconds, hop_s=0.1, certainty=0.8):
    belief, decisions = Belief(3, window_s=6, certainty=certainty), []
    for hop in range(1, round(seconds / hop_s) + 1):
        belief.update(round(hop * hop_s * 1e6), answer_at(hop * hop_s))
        decisions.append(belief.decision)
    return belief, decisions


def test_overlapping_windows_are_not_counted_twice():
    belief, _ = follow(lambda _: [0.6, 0.3, 0.1], seconds=6)
    assert belief.values == pytest.approx([0.6, 0.3, 0.1], abs=1e-5)


def test_new_evidence_adds_up_alike_at_any_hop_and_never_to_certainty():
    beliefs = [follow(lambda _: [0.6, 0.3, 0.1], 120, hop_s)[0].values for hop_s in (0.01, 0.1, 3)]
    assert beliefs[0] == pytest.approx(beliefs[1]) == beliefs[2]
    assert 0.7 < beliefs[0][0] < 0.8


def test_a_decision_has_hysteresis():
    levels = [0.78, 0.81, 0.79, 0.81, 0.75, 0.6, 0.79]
    _, decisions = follow(lambda t: [p := levels[round(t * 10) - 1], (1 - p) / 2, (1 - p) / 2], 0.7)
    assert decisions == [None, 0, 0, 0, 0, None, None]


def test_a_task_that_loses_its_lead_is_given_up_before_it_is_overtaken():
    belief, decisions = follow(lambda t: [0.9998, 1e-4, 1e-4] if t < 3 else [0.9, 0.05, 0.05], 4)
    assert belief.values[0] > 0.8
    assert (decisions[0], decisions[-1]) == (0, None)


def test_a_change_of_task_is_followed_however_long_the_last_one_ran():
    _, decisions = follow(lambda t: [0.98, 0.01, 0.01] if t < 600 else [0.01, 0.98, 0.01], 601)
    assert decisions[-1] == 1


def test_without_evidence_there_is_no_decision_and_belief_fades():
    belief, decisions = follow(lambda t: [0.98, 0.01, 0.01] if t < 6 else None, 60)
    assert set(decisions[60:]) == {None}
    assert max(belief.values) < 0.34


@pytest.mark.parametrize("carry", [False, True])
def test_belief_starts_afresh_unless_it_is_carried(carry):
    belief, _ = follow(lambda _: [0.8, 0.1, 0.1], 6)
    belief.reset(carry=carry)
    belief.update(2_000_000, [1 / 3] * 3)
    assert belief.values[0] == pytest.approx(0.53 if carry else 1 / 3, abs=0.01)
