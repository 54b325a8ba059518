"""The typed records that pass between stages. Times are UTC, and `None` means unknown, never zero."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
BIN = timedelta(minutes=5)
MEMORY = timedelta(hours=24)
"""How long a message can stand in for a quiet channel."""
STRAY_GAP = timedelta(days=365)
"""A few messages that are further than this from all others are taken to be misdated."""
TOXIC_ABOVE = 0.5
SMALLEST_PAGE = 10
"""Of X's posts. The collector stops once fewer are left under its cap."""
SUPPLIED = "supplied"
"""The model version of scores that came with the input."""
SIMULATION = "simulation"
"""The platform of messages that nobody wrote."""

Time = Annotated[datetime, Meta(tz=True)]
Period = tuple[Time, Time]
Name = Annotated[str, Meta(min_length=1)]
Probability = Annotated[float, Meta(ge=0, le=1)]
Method = Literal["calibrated", "paper", "ksg", "idtxl"]
ChannelKind = Literal["chat", "channel"]


class Record(Struct, frozen=True, kw_only=True):
    """An immutable value with a JSON form."""


class Message(Record, frozen=True, kw_only=True):
    """One post. Its key is (platform, channel, id)."""

    platform: Name
    channel: Name
    id: Name
    time: Time
    text: str | None = None
    origin: Annotated[str | None, Meta(description="The channel that this was forwarded or retweeted from")] = None
    origin_id: str | None = None
    reply_channel: Annotated[str | None, Meta(description="The channel of the message that this answers or quotes")] = (
        None
    )
    reply_id: str | None = None
    author: Annotated[str | None, Meta(description="A keyed pseudonym")] = None
    edited: Annotated[Time | None, Meta(description="Of two versions, the one edited later is kept")] = None
    toxicity: Probability | None = None
    model: Annotated[str | None, Meta(description="What gave `toxicity`; null until scoring has seen it")] = None


class ScoredMessage(Message, frozen=True, kw_only=True):
    """A message after scoring: it has a toxicity, or the reason why it has none."""

    language: Annotated[str | None, Meta(description="ISO 639 code")] = None
    unscored: Annotated[str | None, Meta(description="Why `toxicity` is null")] = None


class Deletion(Record, frozen=True, kw_only=True):
    """A message that its platform has removed. It is erased, and no later copy of it is stored."""

    platform: Name
    channel: Name
    id: Name


class Channel(Record, frozen=True, kw_only=True):
    """What is known about a channel beside its stable id. Any of it may change."""

    platform: Name
    channel: Name
    label: Annotated[str | None, Meta(description="The name to show")] = None
    kind: ChannelKind | None = None
    group: str | None = None
    topic: str | None = None
    language: str | None = None
    link: Annotated[str | None, Meta(description="With a message's id appended, its address on the platform")] = None


class Coverage(Record, frozen=True, kw_only=True):
    """Periods, each from a start up to an end, of which a collector has delivered all of a channel's messages.

    Once a channel has a collector, all other time is unknown rather than quiet, but for its imported history.
    """

    platform: Name
    channel: Name
    periods: Annotated[tuple[Period, ...] | None, Meta(description="Null says nothing of a collector")]
    imported: Annotated[
        tuple[Period, ...], Meta(description="For each file, from its first message of the channel up to its last")
    ] = ()

    @property
    def known(self) -> tuple[Period, ...]:
        """The periods, and the imported history before the first. A file may be a sample, so it fills no outage."""
        periods = self.periods or ()
        began = min((start for start, _ in periods), default=datetime.max.replace(tzinfo=UTC))
        history = [time for span in self.imported if span[0] < began for time in span]
        return ((min(history), min(max(history), began)), *periods) if history else periods


class Outage(Record, frozen=True, kw_only=True):
    """Time in which a channel's messages may have been missed."""

    channel: Name
    start: Time
    end: Time


class Window(Record, frozen=True, kw_only=True):
    """A channel's value in each 5-minute bin from `start` up to `end`.

    The first bin holds `count` scored messages. The later ones hold none, and carry the same value.
    """

    channel: Name
    start: Time
    end: Time
    value: float
    count: int


class MessagePair(Record, frozen=True, kw_only=True):
    """A source's message and a later one of the target that weigh on an edge."""

    source_id: Name
    target_id: Name
    weight: Annotated[float, Meta(description="The target message's share of the edge's evidence")]


class Edge(Record, frozen=True, kw_only=True):
    """A tested pair of channels: an edge if it is established, otherwise only a lead."""

    source: Name
    target: Name
    strength: Annotated[float, Meta(description="Transfer entropy in bits; in the paper's recipe, a share of slices")]
    sign: Annotated[int, Meta(description="1 if the target follows the source, -1 if it opposes it, 0 if neither")]
    lag_minutes: int
    q_value: Annotated[float | None, Meta(description="Null where the method has no false-discovery control")]
    established: bool
    bits: Annotated[float | None, Meta(description="Transfer entropy, for each bin that was tested")] = None
    effect: Annotated[
        float | None, Meta(description="Change in the target's mean score when the source is 1 SD above its usual")
    ] = None
    effect_low: Annotated[float | None, Meta(description="Lower end of the effect's 95% interval")] = None
    effect_high: Annotated[float | None, Meta(description="Upper end of the effect's 95% interval")] = None
    copying: Annotated[float | None, Meta(description="Share of the evidence that is relayed text")] = None
    evidence: tuple[MessagePair, ...] = ()


class Relay(Record, frozen=True, kw_only=True):
    """Text seen to pass from the channel that had it first to another."""

    source: Name
    target: Name
    forwards: Annotated[int, Meta(description="Forwards and retweets that name the source")]
    copies: Annotated[int, Meta(description="Near-identical texts that do not name it")]
    delay_minutes: Annotated[float | None, Meta(description="Median, where the original was seen")]
    toxicity: Annotated[float | None, Meta(description="Mean of the relayed messages")]
    toxic: Annotated[int, Meta(description="Relayed messages above 0.5")]


class ChannelMeasures(Record, frozen=True, kw_only=True):
    """A channel's volume, toxicity and place in a network."""

    channel: Name
    messages: int
    scored: int
    toxicity: Annotated[float | None, Meta(description="Mean of the scored messages")]
    toxic_share: Annotated[float | None, Meta(description="Share of the scored messages above 0.5")]
    kind: ChannelKind | None = None
    topic: str | None = None
    influence: Annotated[float | None, Meta(description="PageRank against the edges: ranks drivers")] = None
    exposure: Annotated[float | None, Meta(description="PageRank along the edges: ranks receivers")] = None
    out_strength: float | None = None
    in_strength: float | None = None
    out_degree: int | None = None
    in_degree: int | None = None
    community: int | None = None
    role: Literal["influencer", "follower", "both", "unconnected"] | None = None
    detectable_effect: Annotated[
        float | None, Meta(description="The smallest effect on this channel that its data would show 4 times in 5")
    ] = None
    not_tested: Annotated[str | None, Meta(description="Why no edge into this channel could have been found")] = None


class NetworkMeasures(Record, frozen=True, kw_only=True):
    """The shape of the established edges. A measure is null where it is undefined."""

    density: float | None = None
    modularity: float | None = None
    degree_assortativity: float | None = None
    strength_assortativity: float | None = None
    pagerank_assortativity: float | None = None
    toxicity_assortativity: float | None = None
    topic_assortativity: float | None = None
    toxic_share: float | None = None


class Network(Record, frozen=True, kw_only=True):
    """Who drives whom in the bins from `start` up to `end`, and what made that answer."""

    method: Method
    signal: Name
    start: Time
    end: Time
    seed: int
    settings: dict[str, Any]
    models: Annotated[tuple[str, ...], Meta(description="Versions of the models that gave the signal")]
    leads: Annotated[tuple[Edge, ...], Meta(description="Candidate pairs, best first, established or not")]
    channels: tuple[ChannelMeasures, ...]
    measures: NetworkMeasures
    relays: tuple[Relay, ...] = ()
    shifted_edges: Annotated[
        int | None, Meta(description="Edges that the same method finds in day-shifted data, where none can exist")
    ] = None

    @property
    def edges(self) -> tuple[Edge, ...]:
        """The established edges."""
        return tuple(lead for lead in self.leads if lead.established)

    @property
    def recipe(self) -> bool:
        """The paper's recipe has no false-discovery control, so its edges are never called established."""
        return self.method in ("paper", "idtxl")


class ConstructModel(Record, frozen=True, kw_only=True):
    """The constructs that a live system scores with."""

    version: Annotated[str, Meta(description="Of the scores: the vectors together with the constructs' words")]
    vectors: Annotated[str, Meta(description="Of the word vectors")]
    names: tuple[str, ...]
    definitions: Annotated[tuple[str, ...], Meta(description="What each name stands for, whatever the vectors")]
    trained_to: Annotated[Time, Meta(description="The latest message when the vectors were trained")]


class Alert(Record, frozen=True, kw_only=True):
    """Something that an operator should look at."""

    id: Annotated[Name, Meta(description="Begins with `start`, so that ids sort by time; safe in a URL")]
    incident: Annotated[Name, Meta(description="Shared by the alerts of one event: the id of the first of them")]
    kind: Literal["surge", "edge", "influence", "relay"]
    scope: Literal["channel", "group", "platform"]
    channel: Annotated[Name, Meta(description="The channel, group or platform; the source of an edge or a relay")]
    others: Annotated[tuple[str, ...], Meta(description="An edge's target, or the channels that took part")] = ()
    signal: Name
    severity: Literal["warning", "critical"]
    reason: Annotated[str, Meta(description="One sentence, which quotes no message")]
    onset: Annotated[Time, Meta(description="When the event itself began")]
    start: Annotated[Time, Meta(description="When it was raised, in event time")]
    end: Annotated[Time | None, Meta(description="Null while it is open")]
    value: float | None = None
    baseline: float | None = None
    evidence: Annotated[tuple[tuple[str, str], ...], Meta(description="Messages, as (channel, id)")] = ()
    historical: Annotated[bool, Meta(description="Found in backfilled data, so nobody is paged")] = False


class Note(Record, frozen=True, kw_only=True):
    time: Time
    text: str


class Triage(Record, frozen=True, kw_only=True):
    """What operators have done about an incident."""

    incident: Name
    acknowledged: Time | None = None
    notes: tuple[Note, ...] = ()


class Mute(Record, frozen=True, kw_only=True):
    """Alerts on this channel, group or platform are still recorded, but page nobody until then."""

    channel: Name
    until: Time


class CollectorHealth(Record, frozen=True, kw_only=True):
    """A collector's latest word about itself."""

    platform: Name
    reported: Time
    succeeded: Annotated[Time | None, Meta(description="When the platform last answered")]
    watched: Annotated[int, Meta(description="Entries of the watchlist")]
    faults: Annotated[dict[str, str], Meta(description="What is wrong, by entry")] = {}
    read_today: Annotated[int | None, Meta(description="Posts read since midnight UTC, where reading costs money")] = (
        None
    )
    daily_cap: int | None = None
    began: Annotated[Time | None, Meta(description="When it first ran, across restarts")] = None


class Input(Record, frozen=True, kw_only=True):
    """A file that messages were read from."""

    name: str
    sha256: str
    rows: int
    skipped: Annotated[dict[str, int], Meta(description="Rows left out, by reason")]


class Manifest(Record, frozen=True, kw_only=True):
    """What went into a folder of results."""

    version: Annotated[str, Meta(description="Of spillover")]
    simulated: bool
    inputs: tuple[Input, ...]
    messages: int
    skipped: Annotated[dict[str, int], Meta(description="Rows left out, by reason")]
    unscored: Annotated[dict[str, int], Meta(description="Messages kept without a toxicity, by reason")]
    models: Annotated[dict[str, tuple[str, ...]], Meta(description="Versions, under `toxicity` and `constructs`")]
    settings: dict[str, Any]
    seed: int
    start: Time
    end: Time
    notes: Annotated[tuple[str, ...], Meta(description="What the reader should know, in plain words")] = ()


class Status(Record, frozen=True, kw_only=True):
    """How a live system is doing at the moment `now`."""

    now: Annotated[Time, Meta(description="By the system's clock, which runs fast in a simulation or a replay")]
    simulated: bool
    messages: Annotated[int, Meta(description="In the store")]
    unscored: Annotated[dict[str, int], Meta(description="Stored messages without a toxicity, by reason")]
    latest_message: Time | None
    estimates: Annotated[int, Meta(description="Networks estimated since the process started")] = 0
    skipped_ticks: Annotated[int, Meta(description="Ticks passed over while an estimate was running")] = 0
    estimate_seconds: Annotated[float | None, Meta(description="How long the latest estimate took")] = None
    construct_readiness: Annotated[
        float | None, Meta(description="Share of the text needed for constructs; 1 once trained; null if they are off")
    ] = None
    alerts: Annotated[
        tuple[Alert, ...], Meta(description="The open ones that may page: not muted, not historical")
    ] = ()
    collectors: tuple[CollectorHealth, ...] = ()
    collected_to: Annotated[
        dict[str, Time], Meta(description="By platform, the end of the latest coverage that has reached the store")
    ] = {}
    notices: Annotated[tuple[str, ...], Meta(description="What the operator should know, though nothing fails")] = ()
    problems: Annotated[tuple[str, ...], Meta(description="What is failing now, in plain words")] = ()
