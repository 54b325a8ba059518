"""Turns tested pairs into edges that explain themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
import polars as pl
from msgspec.structs import replace
from scipy.special import ndtri

from spillover.estimation.calibrated.discovery import FIRST, Lead
from spillover.estimation.calibrated.rows import DAY, Rows, Scores
from spillover.estimation.calibrated.selection import Pair, Selection
from spillover.estimation.calibrated.traces import Trace
from spillover.estimation.series import BIN_MINUTES, Series
from spillover.records import Edge, MessagePair

EVIDENCE = 5
"""Message pairs for an edge."""
EXPLAINED = 30
"""Leads beyond the edges that have them too."""
REACH = 5
"""The source's latest rows among which the message behind a trace is looked for."""
TYPICAL_PRICE = 3
"""Of a window's best lag; see `significance.price`."""


@dataclass(frozen=True)
class Explainer:
    series: Series
    rows: Rows
    scores: Scores
    traces: Sequence[Trace]

    def edges(self, leads: Sequence[Lead]) -> list[Edge]:
        """The leads as records. The established ones come first."""
        return self.figures([(lead.pair, self._edge(*lead)) for lead in leads])

    def figures(self, leads: Sequence[tuple[Pair, Edge]]) -> list[Edge]:
        """Each record with its pair's effect, copying and message pairs, and its bits unless it has its own."""
        copying = self._copying([pair for pair, _ in leads])
        explained = sum(edge.established for _, edge in leads) + EXPLAINED
        edges = []
        for rank, (pair, edge) in enumerate(leads):
            scale = self.traces[pair.trace].unit * float(self.scores.scale[pair.target])
            edges.append(
                replace(
                    edge,
                    bits=pair.bits if edge.bits is None else edge.bits,
                    effect=pair.slope * scale,
                    effect_low=(pair.slope - 1.96 * pair.error) * scale,
                    effect_high=(pair.slope + 1.96 * pair.error) * scale,
                    copying=copying[rank],
                    evidence=self._evidence(pair) if rank < explained else (),
                )
            )
        return edges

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

    def _edge(self, pair: Pair, q: float, established: bool) -> Edge:
        form = self.traces[pair.trace].form
        return Edge(
            source=self.series.channels[pair.source],
            target=self.series.channels[pair.target],
            strength=pair.bits,
            sign=pair.sign,
            lag_minutes=BIN_MINUTES * (pair.lag if form.lagged else int(form.half_life or 0)),
            q_value=q,
            established=established,
        )

    def _evidence(self, pair: Pair) -> tuple[MessagePair, ...]:
        """The rows that weigh most among those that follow a rise in the source: two calm messages show nothing."""
        weights = pair.terms * pair.raised / max(pair.terms.sum(), 1e-9)
        ids, found = self.series.messages["id"], []
        heavy = np.flatnonzero(weights >= np.partition(weights, -EVIDENCE)[-EVIDENCE])
        for place in heavy[np.argsort(-weights[heavy], kind="stable")[:EVIDENCE]]:
            row = self.rows.starts[pair.target] + place
            if weights[place] > 0 and (cause := self._cause(pair, self.rows.bin[row] - pair.lag)) is not None:
                first, stop = self.scores.firsts[row : row + 2]
                effect = int(first + np.argmax(self.scores.normal[first:stop] * self.rows.level[row]))
                found.append(
                    MessagePair(source_id=ids[cause], target_id=ids[effect], weight=min(float(weights[place]), 1))
                )
        return tuple(found)

    def _cause(self, pair: Pair, then: int) -> int | None:
        """The source's message that did most to raise its trace in a bin."""
        own, trace = self.rows.of(pair.source), self.traces[pair.trace]
        firsts = self.scores.firsts[own.start :]
        oldest, after = self.rows.bin[own].searchsorted((then - DAY, then), "right").tolist()
        first, stop = firsts[max(oldest, after - REACH)], firsts[after]
        if first == stop:
            return None
        if trace.form.half_life is None:
            first = max(first, min(firsts[after - 1], stop - REACH))
        ages = np.minimum(then - self.rows.bin[self.scores.row[first:stop]], len(trace.fading) - 1)
        return int(first + (self.scores.normal[first:stop] * trace.fading[ages]).argmax())

    def _copying(self, pairs: Sequence[Pair]) -> Sequence[float | None]:
        """For each pair, the share of its evidence in target messages that repeat the source's."""
        messages = self.series.messages
        if messages["origin"].null_count() == messages["story"].null_count() == len(messages):
            return [None] * len(pairs)
        shares, sizes = [0.0] * len(pairs), np.diff(self.scores.firsts)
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
