"""What pages and metrics derive from one `Analysis`. Each part is worked out when first asked for, and once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

import polars as pl

from spillover.frames import Analysis, construct_names
from spillover.presentation.bands import Band, election_bands, lasting, outage_bands
from spillover.presentation.evidence import message_pairs
from spillover.presentation.names import Names
from spillover.presentation.trend import Steps, channel_trends, most_steps, trend
from spillover.records import BIN, TOXIC_ABOVE, ChannelMeasures, Edge, Network, Relay
from spillover.settings import Election

RANKED_FROM = 30
"""Scored messages that a channel needs before its mean is compared with others'."""
RECENT = timedelta(hours=1)
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Digest:
    analysis: Analysis
    elections: Sequence[Election] = ()
    root: str | None = None
    """Of the console's paths, where there is a console."""
    day: str | None = None
    """Of a past network, which comes without its messages."""

    @cached_property
    def names(self) -> Names:
        return Names(self.analysis.directory, self.root, self.day)

    @property
    def network(self) -> Network:
        return self.analysis.network

    @cached_property
    def outages(self) -> pl.DataFrame:
        return lasting(self.analysis.outages, {*self.channels, *self.analysis.directory}, self.network.end)

    @cached_property
    def uncollected(self) -> int:
        """Channels that are in an outage at the end of the span, less those that were given up before it began."""
        in_span = (pl.col("start") > self.network.start) | pl.col("channel").is_in(list(self.channels))
        return len(self.outages.filter(in_span, pl.col("end") >= self.network.end))

    @cached_property
    def bands(self) -> list[Band]:
        outages = outage_bands(self.analysis.outages, self.channels, self.analysis.directory, self.network.end)
        return [*election_bands(self.elections), *outages]

    @cached_property
    def constructs(self) -> list[str]:
        """Those with a score. Live, the columns can be there before the model is."""
        messages = self.analysis.messages
        return [name for name in construct_names(messages) if messages[name].count()]

    @cached_property
    def edges(self) -> tuple[Edge, ...]:
        return self.network.edges

    @cached_property
    def leads(self) -> tuple[Edge, ...]:
        """The pairs that are not established, best first."""
        return tuple(lead for lead in self.network.leads if not lead.established)

    @cached_property
    def channels(self) -> dict[str, ChannelMeasures]:
        return {channel.channel: channel for channel in self.network.channels}

    @cached_property
    def messages(self) -> int:
        return sum(channel.messages for channel in self.network.channels)

    @cached_property
    def scored(self) -> int:
        return sum(channel.scored for channel in self.network.channels)

    @cached_property
    def toxicity(self) -> float | None:
        total = sum((channel.toxicity or 0) * channel.scored for channel in self.network.channels)
        return total / self.scored if self.scored else None

    @property
    def unscored_share(self) -> float | None:
        return (self.messages - self.scored) / self.messages if self.messages else None

    @cached_property
    def ranked(self) -> list[ChannelMeasures]:
        """The channels with enough scored messages, most toxic first."""
        enough = (channel for channel in self.network.channels if channel.scored >= RANKED_FROM)
        return sorted(enough, key=lambda channel: (-(channel.toxicity or 0), channel.channel))

    @cached_property
    def unranked(self) -> list[ChannelMeasures]:
        few = (channel for channel in self.network.channels if channel.scored < RANKED_FROM)
        return sorted(few, key=lambda channel: (-channel.scored, -channel.messages, channel.channel))

    def listed(self, find: str = "") -> list[tuple[int | None, ChannelMeasures]]:
        """The channels whose id or label holds this, each with its rank."""
        every = [*enumerate(self.ranked, 1), *((None, channel) for channel in self.unranked)]
        words = find.strip().casefold()
        return [row for row in every if words in f"{row[1].channel}\n{self.names.label(row[1].channel)}".casefold()]

    @cached_property
    def busiest(self) -> list[ChannelMeasures]:
        return sorted(self.network.channels, key=lambda channel: (-channel.scored, channel.channel))

    @cached_property
    def foremost(self) -> list[ChannelMeasures]:
        """The channels at either end of an edge, then the others, each busiest first."""
        connected = {name for edge in self.edges for name in (edge.source, edge.target)}
        return sorted(self.busiest, key=lambda channel: channel.channel not in connected)

    @cached_property
    def drivers(self) -> list[ChannelMeasures]:
        """The sources of edges, most influential first."""
        sources = (channel for channel in self.network.channels if channel.out_degree)
        return sorted(sources, key=lambda channel: (-(channel.influence or 0), channel.channel))

    @cached_property
    def tested(self) -> int:
        """Channels into which an edge could have been found. One channel alone has no possible source."""
        return sum(not channel.not_tested for channel in self.network.channels) if len(self.channels) > 1 else 0

    @cached_property
    def not_tested(self) -> list[tuple[str, int]]:
        """The reasons, commonest first, each with its number of channels. After a colon come one channel's details."""
        reasons = (channel.not_tested for channel in self.network.channels if channel.not_tested)
        return Counter(reason.partition(":")[0] for reason in reasons).most_common()

    @cached_property
    def detectable_effects(self) -> list[float]:
        """Of the channels that have one, smallest first."""
        return sorted(item.detectable_effect for item in self.network.channels if item.detectable_effect is not None)

    @cached_property
    def relayed(self) -> int:
        return sum(relay.forwards + relay.copies for relay in self.network.relays)

    @cached_property
    def relays(self) -> dict[tuple[str, str], Relay]:
        return {(relay.source, relay.target): relay for relay in self.network.relays}

    @cached_property
    def pairs(self) -> dict[tuple[Any, ...], list[dict[str, Any]]]:
        """The message pairs of each (source, target) that has any, weightiest first."""
        pairs = message_pairs(self.network.leads, self.analysis.whole_messages, self.network.signal)
        return pairs.sort("weight", descending=True, maintain_order=True).rows_by_key(["source", "target"], named=True)

    @cached_property
    def steps(self) -> Steps:
        """Over the network's span. A young system's reaches back before its first message, which is no gap."""
        start, end, times = self.network.start, self.network.end, self.analysis.messages["time"]
        return Steps(
            min(max(start, times[0]), end - BIN) if len(times) else start, end, most_steps(self.messages, RANKED_FROM)
        )

    @cached_property
    def trend(self) -> pl.DataFrame:
        return trend(self.analysis.messages, self.steps, self.constructs)

    @cached_property
    def last_day_steps(self) -> Steps:
        start, end = max(self.steps.start, self.network.end - _DAY), self.network.end
        messages = len(Steps(start, end, 1).within(self.analysis.messages).collect())
        return Steps(start, end, most_steps(messages, RANKED_FROM))

    @cached_property
    def last_day(self) -> pl.DataFrame:
        return trend(self.analysis.messages, self.last_day_steps, self.constructs)

    def busiest_trends(self, steps: Steps, count: int) -> pl.DataFrame:
        names = [channel.channel for channel in self.busiest[:count] if channel.scored]
        return channel_trends(self.analysis.messages, steps, names)

    @cached_property
    def peak(self) -> dict[str, Any] | None:
        """The step with the highest mean toxicity, among those with too many messages to be there by luck."""
        steps = self.trend.select("start", pl.col("messages").struct.unnest(), pl.col("means").struct.field("toxicity"))
        enough = steps.filter(pl.col("scored") >= pl.max_horizontal(RANKED_FROM, pl.col("scored").median() / 4))
        return enough.top_k(1, by="toxicity").row(0, named=True) if len(enough) > 1 else None

    @cached_property
    def gaps(self) -> int:
        """Steps without a scored message."""
        return self.trend["means"].struct.field("toxicity").null_count()

    @cached_property
    def _recent(self) -> pl.DataFrame:
        return Steps(self.network.end - RECENT, self.network.end, 1).within(self.analysis.messages).collect()

    @cached_property
    def _figures(self) -> list[pl.Expr]:
        score = pl.col("toxicity")
        return [
            pl.len().alias("messages"),
            score.count().alias("scored"),
            (score > TOXIC_ABOVE).mean().alias("toxic_share"),
            score.is_null().mean().alias("unscored_share"),
            pl.struct(pl.col("toxicity", *self.constructs).mean()).alias("means"),
        ]

    @cached_property
    def recent(self) -> dict[str, Any]:
        """The span's last hour: `messages`, `scored`, `toxic_share`, `unscored_share`, and each signal's `means`."""
        return self._recent.select(self._figures).row(0, named=True)

    @cached_property
    def recent_channels(self) -> dict[str, dict[str, Any]]:
        """The same for each channel that posted in that hour, busiest first."""
        figures = self._recent.group_by("channel").agg(self._figures)
        return {row["channel"]: row for row in figures.sort("messages", "channel", descending=[True, False]).to_dicts()}

    @cached_property
    def risers(self) -> list[tuple[ChannelMeasures, dict[str, Any]]]:
        """Channels above their own mean in the last hour. A rise counts for more the more messages it rests on."""

        def rise(item: tuple[ChannelMeasures, dict[str, Any]]) -> float:
            channel, hour = item
            return float((hour["means"]["toxicity"] - channel.toxicity) * hour["scored"] ** 0.5)

        hours = ((channel, self.recent_channels.get(channel.channel)) for channel in self.ranked)
        active = [(channel, hour) for channel, hour in hours if hour and hour["scored"] >= 3]
        return sorted((item for item in active if rise(item) > 0), key=rise, reverse=True)
