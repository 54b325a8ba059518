"""Which group each message belongs to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from spillover.errors import SpilloverError
from spillover.settings import ChannelLabels, Settings

_MOST_GROUPS = 8


@dataclass(frozen=True)
class Grouping:
    """Groups by the values of a column, or by lists of channels."""

    column: str | None
    channels: Mapping[str, Sequence[str]]

    def __post_init__(self) -> None:
        if self.column and self.channels:
            raise SpilloverError("Give --by or --group, not both.")

    def __bool__(self) -> bool:
        return bool(self.column or self.channels)

    def assign(self, rows: pl.DataFrame, settings: Settings) -> tuple[pl.Series, list[str]]:
        """Each row's group, or null, and notes on what was left out."""
        groups = self._values(rows, settings).alias("group")
        sizes = groups.drop_nulls().value_counts().sort("count", "group", descending=[True, False])
        if sizes.is_empty():
            raise SpilloverError(f"No message has a value for {self.column}. Choose another --by, or use --group.")
        notes = []
        if self.column and len(sizes) > _MOST_GROUPS:
            groups = groups.set(~groups.is_in(sizes["group"].head(_MOST_GROUPS).implode()).fill_null(False), None)
            notes.append(f"Of {len(sizes):,} groups, the {_MOST_GROUPS} largest are used. Choose others with --group.")
        if groups.null_count():
            notes.append(f"Left out: {groups.null_count():,} messages in none of these groups.")
        return groups, notes

    def _values(self, rows: pl.DataFrame, settings: Settings) -> pl.Series:
        if self.column in rows.columns:
            return rows[str(self.column)].cast(pl.String).str.strip_chars().replace("", None)
        if self.column not in (None, *ChannelLabels.model_fields) or "channel" not in rows.columns:
            raise SpilloverError(
                f"The file has no column {self.column or 'channel'} to group by. It has: {', '.join(rows.columns)}."
            )
        channels = rows["channel"].str.strip_chars()
        if self.column:
            members = {channel: getattr(labels, self.column) for channel, labels in settings.channels.items()}
        else:
            members = self._members(set(channels.unique()))
        return channels.replace_strict(members, default=None, return_dtype=pl.String)

    def _members(self, present: set[str]) -> dict[str, str]:
        members: dict[str, str] = {}
        for group, channels in self.channels.items():
            for channel in channels:
                if channel not in present:
                    raise SpilloverError(f'Group {group}: the file has no channel "{channel}". Check its spelling.')
                if members.setdefault(channel, group) != group:
                    raise SpilloverError(f'"{channel}" is in the groups {members[channel]} and {group}. Choose one.')
        return members
