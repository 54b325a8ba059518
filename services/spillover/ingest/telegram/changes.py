"""Edits and deletions, from a channel's log of events."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from telethon import functions, types

from spillover.ingest.setbacks import EntryError
from spillover.ingest.telegram.api import Call
from spillover.ingest.telegram.history import PAGE, Mark
from spillover.ingest.telegram.peers import Peer

_LARGEST_ALBUM = 10


@dataclass(frozen=True)
class Changes:
    edited: list[Any]
    """Each with the rest of its album."""
    deleted: list[int]
    reviewed: Mark


def read_changes(call: Call, peer: Peer, reviewed: Mark, latest: Mark) -> Changes:
    """The next page of the log after `reviewed`. Where Telegram no longer has it, recent messages are read again."""
    request = functions.updates.GetChannelDifferenceRequest(
        peer.as_channel, types.ChannelMessagesFilterEmpty(), reviewed.pts, PAGE
    )
    try:
        log = call(request)
    except EntryError:
        log = None
    if isinstance(log, types.updates.ChannelDifferenceEmpty):
        return Changes([], [], latest)
    if not isinstance(log, types.updates.ChannelDifference):
        return _read_again(call, peer, reviewed, latest)
    updates = log.other_updates
    deleted = [
        n for update in updates if isinstance(update, types.UpdateDeleteChannelMessages) for n in update.messages
    ]
    # A message that is new to the log comes as it is now, though an earlier version may be stored.
    touched = [*log.new_messages, *(u.message for u in updates if isinstance(u, types.UpdateEditChannelMessage))]
    edited = _edited(touched)
    neighbours = {
        number
        for item in edited
        if item.grouped_id
        for number in range(max(1, item.id - _LARGEST_ALBUM + 1), item.id + _LARGEST_ALBUM)
    }
    singles = [item for item in edited if not item.grouped_id]
    albums = _albums_of(edited, _by_id(call, peer, neighbours))
    if log.final or log.pts >= latest.pts:
        return Changes(singles + albums, deleted, latest)
    top_id = max([reviewed.top_id, *(item.id for item in log.new_messages)])
    return Changes(singles + albums, deleted, Mark(pts=log.pts, top_id=top_id))


def _read_again(call: Call, peer: Peer, reviewed: Mark, latest: Mark) -> Changes:
    """The last page before the log's gap, and up to four of the pages since."""
    numbers = range(max(1, reviewed.top_id - PAGE + 1), latest.top_id + 1)
    raw = _by_id(call, peer, {*numbers[:PAGE], *numbers[-4 * PAGE :]})
    edited = _edited(raw)
    deleted = [item.id for item in raw if isinstance(item, types.MessageEmpty)]
    return Changes([item for item in edited if not item.grouped_id] + _albums_of(edited, raw), deleted, latest)


def _edited(raw: Iterable[Any]) -> list[Any]:
    """A reaction also comes as an edit, but one without a date, or marked as hidden."""
    return [item for item in raw if isinstance(item, types.Message) and item.edit_date and not item.edit_hide]


def _albums_of(edited: list[Any], raw: list[Any]) -> list[Any]:
    albums = {item.grouped_id for item in edited} - {None}
    return [item for item in raw if getattr(item, "grouped_id", None) in albums]


def _by_id(call: Call, peer: Peer, numbers: set[int]) -> list[Any]:
    ids = [types.InputMessageID(number) for number in sorted(numbers)]
    pages = (ids[first : first + PAGE] for first in range(0, len(ids), PAGE))
    return [
        item for page in pages for item in call(functions.channels.GetMessagesRequest(peer.as_channel, page)).messages
    ]
