"""Turns tested pairs into edges that explain themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
import polars as pl
from scipy.special import ndtri

from spillover.estimation.calibrated.discovery import FIRST, Lead
from spillover.estimation.calibrated.rows import DAY, Rows, Scores
from spillover.estimation.calibrated.selection import Pair, Selection
from spillover.estimation.calibrated.traces import Trace
from spillover.estimation.series import Series
from spillover.records import BIN, Edge, MessagePair

EVIDENCE = 5
"""Message pairs for an edge."""
EXPLAINED = 30
"""Leads beyond the edges that have them too."""
REACH = 5
"""The source's latest rows among which the message behind a trace is looked for."""
TYPICAL_PRICE = 3
"""Of a window's best lag; see `significance.price`."""
_MINUTES = BIN.seconds // 60


@dataclass(frozen=True)
class Explainer:
    series: Series
    rows: Rows
    scores: Scores
    traces: Sequence[Trace]

    def edges(self, leads: Sequence[Lead]) -> list[Edge]:
        """The leads as records. The established ones come first."""
        copying = self._copying([lead.pair for lead in leads])
        explained = sum(lead.established for lead in leads) + EXPLAINED
        return [self._edge(*lead, copying[rank], rank < explained) for rank, lead in enumerate(leads)]

    def detectable_effects(self, selections: Sequence[Selection], rate: float) -> dict[str, float]:
        """For each target, the effect that a typical source needs to be found 4 times in 5, if it is the only edge."""
        effects = {}
        for found in selections:
            needed = rate * FIRST * median(pair.share for pair in found.pairs) / TYPICAL_PRICE
            slope = (ndtri(0.8) - ndtri(needed)) * found.error
            effects[self.series.channels[found.target]] = float(
                slope * self.traces[0].unit * self.scores.scale[found.target]
            )
        return effects

    def _edge(self, pair: Pair, q: float, established: bool, copying: float | None, explained: bool) -> Edge:
        trace = self.traces[pair.trace]
        scale = trace.unit * float(self.scores.scale[pair.target])
        return Edge(
            source=self.series.channels[pair.source],
            target=self.series.channels[pair.target],
            strength=pair.bits,
            sign=int(np.sign(pair.slope)),
            lag_minutes=_MINUTES * (pair.lag if trace.form.lagged else int(trace.form.half_life or 0)),
            q_value=q,
            established=established,
            bits=pair.bits,
            effect=pair.slope * scale,
            effect_low=(pair.slope - 1.96 * pair.error) * scale,
            effect_high=(pair.slope + 1.96 * pair.error) * scale,
            copying=copying,
            evidence=self._evidence(pair) if explained else (),
        )

    def _evidence(self, pair: Pair) -> tuple[MessagePair, ...]:
        """The rows that weigh most among those that follow a rise in the source: two calm messages show nothing."""
        weights = pair.terms * pair.raised / max(pair.terms.sum(), 1e-9)
        ids, found = self.series.messages["id"], []
        for place in np.argsort(-weights, kind="stable")[:EVIDENCE]:
            row = self.rows.starts[pair.target] + place
            if weights[place] > 0 and (cause := self._cause(pair, self.rows.bin[row] - pair.lag)) is not None:
                first, stop = np.searchsorted(self.scores.row, [row, row + 1])
                effect = int(first + np.argmax(self.scores.normal[first:stop] * pair.slope))
                found.append(
                    MessagePair(source_id=ids[cause], target_id=ids[effect], weight=min(float(weights[place]), 1))
                )
        return tuple(found)

    def _cause(self, pair: Pair, then: int) -> int | None:
        """The source's message that did most to raise its trace in a bin."""
        own, trace = self.rows.of(pair.source), self.traces[pair.trace]
        rows = own.start + np.searchsorted(self.rows.bin[own], [then - DAY, then], "right")
        first, stop = np.searchsorted(self.scores.row, [max(rows[0], rows[1] - REACH), rows[1]])
        if first == stop:
            return None
        if trace.form.half_life is None:
            latest = np.searchsorted(self.scores.row, rows[1] - 1)
            first = max(first, min(latest, stop - REACH))
        ages = np.minimum(then - self.rows.bin[self.scores.row[first:stop]], len(trace.fading) - 1)
        return int(first + np.argmax(self.scores.normal[first:stop] * trace.fading[ages]))

    def _copying(self, pairs: Sequence[Pair]) -> Sequence[float | None]:
        """For each pair, the share of its evidence in target messages that repeat the source's."""
        messages = self.series.messages
        if messages["origin"].null_count() == messages["story"].null_count() == len(messages):
            return [None] * len(pairs)
        shares, sizes = [0.0] * len(pairs), np.bincount(self.scores.row)
        for rank, places in _copies(messages, pairs).iter_rows():
            rows, terms = self.scores.row[places], pairs[rank].terms
            copied = (terms[rows - self.rows.starts[pairs[rank].target]] / sizes[rows]).sum()
            shares[rank] = float(np.clip(copied / max(terms.sum(), 1e-9), 0, 1))
        return shares


def _copies(messages: pl.DataFrame, pairs: Sequence[Pair]) -> pl.DataFrame:
    """`rank` of a pair, and `place`s of its target's messages that name its source or repeat a story that it had."""
    ends = pl.DataFrame(
        [(pair.source, pair.target) for pair in pairs], {"source": pl.Int32, "channel": pl.Int32}, orient="row"
    )
    ends = ends.with_row_index("rank")
    placed = messages.select("channel", "time", "origin", "story").with_row_index("place")
    named = placed.join(ends, left_on=["origin", "channel"], right_on=["source", "channel"])
    told = placed.drop_nulls("story").filter(
        pl.col("channel").min().over("story") < pl.col("channel").max().over("story")
    )
    firsts = told.group_by("story", source="channel").agg(first=pl.col("time").min())
    repeated = (
        told.join(ends, on="channel").join(firsts, on=["story", "source"]).filter(pl.col("first") < pl.col("time"))
    )
    copies = pl.concat([found.select("rank", "place") for found in (named, repeated)])
    return copies.group_by("rank").agg(pl.col("place").unique().sort())
