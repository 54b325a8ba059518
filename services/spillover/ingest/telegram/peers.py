"""Which channel or group a watchlist's entry names."""

import re
from typing import Any

from msgspec.structs import replace
from telethon import functions, types

from spillover.ingest.setbacks import EntryError
from spillover.ingest.telegram.api import Call
from spillover.records import ChannelKind, Record

_ENTRY = re.compile(
    r"(?:(?:https?://)?(?:www\.)?(?:t|telegram)\.me/(?:[sc]/)?|@)?"
    r"(?:(?P<name>[a-z]\w{2,31})|(?P<id>-?\d{1,18}))(?:/(?P<topic>\d{1,9}))?(?:/\d+)?/?",
    re.ASCII | re.IGNORECASE,
)
_CHANNEL_MARK = 10**12
"""Bots write channel N as -(10**12 + N), and basic group N as -N."""


class Peer(Record, frozen=True, kw_only=True):
    """A channel, a supergroup, or a basic group of which the account is a member."""

    id: int
    access_hash: int | None
    """Good for one account only. A basic group has none."""
    title: str = ""
    username: str | None = None
    kind: ChannelKind = "chat"
    forum: bool = False
    migrated_from: int | None = None
    """The basic group that it once was."""

    @property
    def basic(self) -> bool:
        return self.access_hash is None

    @property
    def as_peer(self) -> Any:
        return types.InputPeerChat(self.id) if self.basic else types.InputPeerChannel(self.id, self.access_hash)

    @property
    def as_channel(self) -> Any:
        return types.InputChannel(self.id, self.access_hash)


def parse(entry: str) -> tuple[str | Peer, int | None]:
    """The public name, or else the peer by its id alone; and the number after it, which in a forum is a topic."""
    found = _ENTRY.fullmatch(entry.strip())
    if found is None or (found["name"] or "").lower() == "joinchat":
        raise EntryError("This is not a public name, a t.me link or an id. An invitation would mean joining.")
    topic = int(found["topic"]) if found["topic"] else None
    if found["name"]:
        return found["name"].lower(), topic
    number = int(found["id"])
    return Peer(id=abs(number) % _CHANNEL_MARK, access_hash=None if -_CHANNEL_MARK < number < 0 else 0), topic


def resolve(call: Call, name: str) -> Peer:
    """Telegram allows far fewer of these than of any other request, so the answer is worth keeping."""
    reply = call(functions.contacts.ResolveUsernameRequest(name))
    if not isinstance(reply.peer, types.PeerChannel):
        raise EntryError("This name belongs to a person or a bot, not to a channel or a group.")
    return _peer(reply.chats, reply.peer.channel_id)


def describe(call: Call, peer: Peer) -> tuple[Peer, Peer | None]:
    """The peer as it is now, and the group that holds the comments on a channel's posts."""
    if peer.basic:
        return _peer(call(functions.messages.GetChatsRequest([peer.id])).chats, peer.id), None
    reply = call(functions.channels.GetFullChannelRequest(peer.as_channel))
    full = reply.full_chat
    now = replace(_peer(reply.chats, peer.id), migrated_from=full.migrated_from_chat_id)
    try:
        return now, _peer(reply.chats, full.linked_chat_id) if now.kind == "channel" and full.linked_chat_id else None
    except EntryError:
        return now, None


def successor(chats: list[Any], peer: Peer) -> Peer | None:
    """The supergroup that a basic group has become, if the `chats` of a reply say so."""
    moved = next((chat.migrated_to for chat in chats if isinstance(chat, types.Chat) and chat.id == peer.id), None)
    return replace(peer, id=moved.channel_id, access_hash=moved.access_hash, migrated_from=peer.id) if moved else None


def require_readable(chat: Any) -> None:
    if isinstance(chat, types.ChannelForbidden | types.ChatForbidden | types.ChatEmpty | None):
        raise EntryError("It is private or closed, or this account is banned from it.")
    if reason := restriction(chat):
        raise EntryError(f"Telegram withholds it from this account ({reason}).")


def restriction(item: Any) -> str | None:
    """Why a channel or a message is withheld. A restriction for one app store alone does not affect the API."""
    reasons = getattr(item, "restriction_reason", None) or ()
    return next((str(reason.reason) for reason in reasons if reason.platform == "all"), None)


def _peer(chats: list[Any], number: int) -> Peer:
    chat: Any = next((chat for chat in chats if chat.id == number), None)
    require_readable(chat)
    if isinstance(chat, types.Chat):
        return Peer(id=chat.id, access_hash=None, title=chat.title)
    return Peer(
        id=chat.id,
        access_hash=chat.access_hash or 0,
        title=chat.title,
        username=chat.username or next((name.username for name in chat.usernames or () if name.active), None),
        kind="channel" if chat.broadcast else "chat",
        forum=bool(chat.forum),
    )
