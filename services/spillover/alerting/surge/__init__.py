"""A surge: more high scores in a channel, a group or a platform than its channels usually have at that hour."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from spillover.alerting.hits import MOST_EVIDENCE, Account, Hit, Subject, duration, lowest_met, shown
from spillover.alerting.surge.baseline import Baseline, hour_of_day
from spillover.alerting.surge.chance import Floats, Integers
from spillover.alerting.surge.scales import CALM, SCALES, SLOT, SLOW, SUDDEN, microseconds
from spillover.alerting.surge.scan import Posts, Window, scan
from spillover.records import EPOCH, TOXIC_ABOVE, Channel
from spillover.settings import Sensitivity

BARS: dict[Sensitivity, float] = {"low": 3.2, "normal": 1.9, "high": 0.9}
"""Of a window's strength."""
_CONSTRUCT_BAR = 2.0
"""Added to the bars: a construct follows the topic, which changes all day."""
_CRITICAL = 6.0
_LEAST_RISE = 0.1
"""Of the high messages' toxicity over the usual mean: nobody is woken for a move from 0.02 to 0.06."""
_MOST_WEIGHT, _MOST_WEIGHT_SAMPLED = 800, 200
"""Channels drift, so a share is never taken as surer than one from this many messages."""
_WIDE_TESTS = 500
"""A week, in a group or a platform."""


@dataclass(frozen=True)
class _Scored:
    """A day's messages with a score, and the earlier ones that its windows reach, in order of time."""

    start: datetime
    signal: str
    baseline: Baseline
    directory: Mapping[str, Channel]
    names: pl.Series
    ids: pl.Series
    channels: Integers
    """A number for each channel."""
    rows: Integers
    """In the baseline."""
    times: Integers
    scores: Floats

    def time(self, place: np.int64) -> datetime:
        return EPOCH + timedelta(microseconds=int(self.times[place]))


def surges(
    messages: pl.DataFrame, start: datetime, signal: str, baseline: Baseline, directory: Mapping[str, Channel]
) -> Iterator[Hit]:
    """The hits from `start` on. `messages` are in order of time, and reach back `scales.REACH` before it."""
    frame = messages.select("platform", "channel", "id", "time", signal).drop_nulls()
    if frame.is_empty():
        return
    channels, times = _numbered(frame["channel"]), frame["time"].to_physical().to_numpy()
    rows, scores = baseline.rows(frame["channel"]), frame[signal].to_numpy()
    scored = _Scored(start, signal, baseline, directory, frame["channel"], frame["id"], channels, rows, times, scores)
    slots = times // microseconds(SLOT)
    thinned = _firsts((slots - slots[0]) * len(frame) + channels)
    yield from _hits(scored, "channel", frame["channel"], np.arange(len(frame)), (SUDDEN,))
    yield from _hits(scored, "channel", frame["channel"], thinned, (SLOW,))
    yield from _hits(scored, "platform", frame["platform"], thinned, (SUDDEN, SLOW))
    if members := {name: channel.group for name, channel in directory.items() if channel.group}:
        groups = frame["channel"].replace_strict(members, default=None, return_dtype=pl.String)
        yield from _hits(scored, "group", groups, thinned[groups.is_not_null().to_numpy()[thinned]], (SUDDEN, SLOW))


def _firsts(keys: Integers) -> Integers:
    """Where each key first comes, in order."""
    return np.sort(np.unique(keys, return_index=True)[1])


def _numbered(names: pl.Series) -> Integers:
    return names.rank("dense").cast(pl.Int64).fill_null(0).to_numpy()


def _hits(
    scored: _Scored,
    scope: Literal["channel", "group", "platform"],
    names: pl.Series,
    taken: Integers,
    paces: tuple[str, ...],
) -> Iterator[Hit]:
    if not len(taken):
        return
    subjects = scored.channels if scope == "channel" else _numbered(names)
    taken = taken[np.argsort(subjects[taken], kind="stable")]
    most = _MOST_WEIGHT_SAMPLED if SLOW in paces else _MOST_WEIGHT
    posts = _posts(scored, taken, subjects[taken], most, wide=scope != "channel")
    raised = _CONSTRUCT_BAR * (scored.signal != "toxicity")
    for pace in paces:
        for window in scan(posts, pace, BARS["high"] + raised):
            inside = slice(window.first, window.last + 1)
            high = taken[inside][posts.above[inside, window.level]]
            if _matters(scored, high, scope) and (needs := lowest_met(window.strength - raised, BARS)):
                subject = Subject("surge", scope, names[int(high[0])], scored.signal, pace)
                onset, time = scored.time(high[0]), scored.time(high[-1])
                usual = float(posts.shares[inside, window.level].sum())
                account = partial(_account, scored, subject, window, taken[inside], high, usual)
                yield Hit(subject, time, onset, CALM[pace], needs, window.strength, account)


def _posts(scored: _Scored, taken: Integers, subjects: Integers, most_weight: float, *, wide: bool) -> Posts:
    baseline, rows, times = scored.baseline, scored.rows[taken], scored.times[taken]
    return Posts(
        subjects=subjects,
        times=times - microseconds(timedelta(seconds=scored.start.timestamp())),
        above=scored.scores[taken, None] > baseline.levels,
        shares=baseline.shares[rows, hour_of_day(times)],
        weights=np.minimum(baseline.weights[rows], most_weight),
        tests=np.full((len(SCALES), len(taken)), _WIDE_TESTS) if wide else baseline.tests[:, rows],
    )


def _matters(scored: _Scored, high: Integers, scope: str) -> bool:
    # What one or two channels do is their own surge.
    if scope != "channel" and 2 * np.bincount(scored.channels[high]).max() >= len(high):
        return False
    rises = scored.scores[high] - scored.baseline.means[scored.rows[high]]
    return scored.signal != "toxicity" or bool(rises.mean() >= _LEAST_RISE)


def _account(
    scored: _Scored, subject: Subject, window: Window, inside: Integers, high: Integers, usual: float
) -> Account:
    wide = subject.scope != "channel"
    others = tuple(_at(scored.names, high[_firsts(scored.channels[high])])) if wide else ()
    place = f"the {subject.scope} {subject.channel}" if wide else shown(subject.channel, scored.directory)
    thin = not wide and scored.baseline.is_thin(int(scored.rows[high[0]]))
    span = scored.time(inside[-1]) - scored.time(inside[0])
    toxic = subject.signal == "toxicity" and scored.scores[high].mean() > TOXIC_ABOVE
    worst = high[np.argsort(-scored.scores[high], kind="stable")[:MOST_EVIDENCE]]
    return Account(
        reason=(
            f"In {place}, {len(high)} of {len(inside)} {'sampled ' if wide or subject.detail == SLOW else ''}messages "
            f"in {duration(span)} scored above {scored.baseline.levels[window.level]:.2f} for {subject.signal}, "
            f"where {'under 0.1' if usual < 0.1 else f'{usual:.1f}'} would be usual "
            f"{'in other channels (it has little past of its own)' if thin else 'at that time of day'}."
        ),
        severity="critical" if toxic and window.strength >= _CRITICAL else "warning",
        others=others,
        value=round(float(scored.scores[inside].mean()), 6),
        baseline=round(float(scored.baseline.means[scored.rows[inside]].mean()), 6),
        evidence=tuple(zip(_at(scored.names, worst), _at(scored.ids, worst), strict=True)),
    )


def _at(values: pl.Series, places: Integers) -> list[str]:
    """For a few places: `gather` takes ten times as long."""
    return [values.item(place) for place in places.tolist()]
