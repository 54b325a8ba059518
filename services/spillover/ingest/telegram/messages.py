"""From Telethon's messages to ours."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from telethon import types, utils

from spillover.ingest.pseudonyms import Pseudonym
from spillover.ingest.telegram.peers import restriction
from spillover.records import Message

PLATFORM = "telegram"
_GENERAL_TOPIC = 1


@dataclass(frozen=True)
class Reader:
    """Makes the messages of one channel."""

    channel: str
    pseudonym: Pseudonym
    topic: int | None
    """Of a forum, where the channel is that topic alone."""
    former_ids: Mapping[int, str]
    """The channel of each supergroup that was first watched as a basic group."""

    def messages(self, raw: Iterable[Any]) -> list[Message]:
        """One for each post or album. Service messages do not count."""
        albums = defaultdict(list)
        for item in sorted(raw, key=lambda item: item.id):
            if isinstance(item, types.Message) and not _mirrored(item) and self.topic in (None, _topic(item)):
                albums[item.grouped_id or -item.id].append(item)
        return [self._message(album) for album in albums.values()]

    def _message(self, album: list[Any]) -> Message:
        first = next((item for item in album if item.message), album[0])
        # A basic group numbers its messages apart from the supergroup that it may become.
        prefix = "g" if isinstance(first.peer_id, types.PeerChat) else ""
        forward, (reply_channel, reply_id) = first.fwd_from, self._reply(first, prefix)
        sender = first.from_id
        return Message(
            platform=PLATFORM,
            channel=self.channel,
            id=f"{prefix}{first.id}",
            time=first.date,
            text="\n".join(dict.fromkeys(filter(None, map(_text, album)))) or None,
            origin=self._name(forward.from_id) if forward and forward.from_id else None,
            origin_id=str(forward.channel_post) if forward and forward.channel_post else None,
            reply_channel=reply_channel,
            reply_id=reply_id,
            author=self.pseudonym(PLATFORM, str(utils.get_peer_id(sender, add_mark=False))) if sender else None,
            edited=max((item.edit_date for item in album if item.edit_date), default=None),
        )

    def _reply(self, item: Any, prefix: str) -> tuple[str | None, str | None]:
        reply = item.reply_to
        if not isinstance(reply, types.MessageReplyHeader) or not reply.reply_to_msg_id:
            return None, None
        if reply.reply_to_peer_id and reply.reply_to_peer_id != item.peer_id:
            return self._name(reply.reply_to_peer_id), str(reply.reply_to_msg_id)
        # Every message of a topic points at the topic. One that answers another names both.
        if reply.forum_topic and not reply.reply_to_top_id:
            return None, None
        return self.channel, f"{prefix}{reply.reply_to_msg_id}"

    def _name(self, peer: Any) -> str:
        number = utils.get_peer_id(peer, add_mark=False)
        if isinstance(peer, types.PeerUser):
            return self.pseudonym(PLATFORM, str(number))
        return self.former_ids.get(number, str(number))


def _text(item: Any) -> str | None:
    if restriction(item):
        return None  # Its text is Telegram's notice, not the author's.
    if isinstance(item.media, types.MessageMediaPoll):
        poll = item.media.poll
        return "\n".join([poll.question.text, *(answer.text.text for answer in poll.answers)])
    return item.message or None


def _mirrored(item: Any) -> bool:
    """Telegram copies each post of a channel into its comment group, where it would look like influence."""
    forward = item.fwd_from
    return bool(forward and isinstance(item.from_id, types.PeerChannel) and forward.saved_from_peer == item.from_id)


def _topic(item: Any) -> int:
    reply = item.reply_to
    if isinstance(reply, types.MessageReplyHeader) and reply.forum_topic:
        return int(reply.reply_to_top_id or reply.reply_to_msg_id)
    return _GENERAL_TOPIC
