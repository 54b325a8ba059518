from datetime import UTC, datetime

import pytest

from spillover.errors import SpilloverError
from spillover.estimation.periods import CHANGES, compare
from spillover.records import ChannelMeasures, Edge, Network, NetworkMeasures

NOW = datetime(2024, 6, 1, tzinfo=UTC)


def period(effect=None, error=0.01, *, established=None, scored=(500, 500), method="calibrated", **target):
    """A network of a and b. An effect of 4 standard errors is established. None in `scored` drops a channel."""
    figures = {} if effect is None else {"effect": effect, "effect_low": effect - 1.96 * error}
    figures |= {} if effect is None else {"effect_high": effect + 1.96 * error}
    established = abs(effect or 0) >= 4 * error if established is None else established
    lead = Edge(
        source="a", target="b", strength=0.2, sign=1, lag_minutes=5, q_value=0.01, established=established, **figures
    )
    channels = tuple(
        ChannelMeasures(channel=name, messages=count, scored=count, toxicity=0.1, toxic_share=0, **rest)
        for name, count, rest in zip("ab", scored, ({}, target), strict=True)
        if count is not None
    )
    leads = (lead,) if established or figures else ()
    what = {"method": method, "signal": "toxicity", "start": NOW, "end": NOW, "seed": 0, "settings": {}, "models": ()}
    return Network(**what, leads=leads, channels=channels, measures=NetworkMeasures())


@pytest.mark.parametrize(
    ("before", "after", "forwards", "backwards"),
    [
        (period(0.1), period(0.11), "kept", "kept"),
        (period(0.1), period(0.2), "stronger", "weaker"),
        (period(0.1), period(-0.1), "reversed", "reversed"),
        (period(0.1), period(0.005), "gone", "new"),
        (period(0.1), period(0.03), "weaker", "stronger"),
        (period(0.1), period(0.005, error=0.1), "unclear", "unclear"),
        (period(0.045), period(0.035), "unclear", "unclear"),
        (period(0.1), period(detectable_effect=0.05), "gone", "new"),
        (period(0.1), period(detectable_effect=0.09), "unclear", "unclear"),
        (period(0.1), period(), "unclear", "unclear"),
        (period(0.1), period(detectable_effect=0.05, scored=(20, 500)), "unclear", "unclear"),
        (period(0.1), period(not_tested="too quiet"), "untested", "untested"),
        (period(0.1), period(scored=(None, 500)), "untested", "untested"),
        (period(0.1), period(scored=(0, 500)), "untested", "untested"),
        (period(established=True), period(), "gone", "new"),
        (period(0, established=True, method="ksg"), period(method="ksg"), "gone", "new"),
        (period(established=True), period(scored=(500, 100)), "unclear", "unclear"),
    ],
)
def test_change_is_claimed_only_on_evidence(before, after, forwards, backwards):
    assert compare(before, after)["change"].item() == forwards
    assert compare(after, before)["change"].item() == backwards


def test_p_value_is_that_of_two_normal_estimates():
    # The errors 0.03 and 0.04 combine to 0.05, and the effects are 1.96 of that apart.
    row = compare(period(0.2, 0.03), period(0.298, 0.04)).row(0, named=True)
    assert (row["effect_before"], row["effect_after"]) == (0.2, 0.298)
    assert row["p_value"] == pytest.approx(0.05, abs=1e-4)


def test_periods_without_edges_give_an_empty_table():
    changes = compare(period(0.01), period())
    assert (changes.height, changes.schema) == (0, CHANGES)


def test_networks_of_different_methods_are_not_compared():
    with pytest.raises(SpilloverError, match="same settings"):
        compare(period(), period(method="paper"))
