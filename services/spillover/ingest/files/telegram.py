"""Telegram Desktop's result.json, of one chat or of a whole account."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from spillover.ingest.files.exports import Entry
from spillover.records import Channel, Message

PLATFORM = "telegram"


def chat_id(chat: Mapping[str, Any]) -> str:
    """Exports from before 2020 have only a name."""
    if (found := chat.get("id") or chat.get("name")) is None:
        raise ValueError("a chat has neither an id nor a name")
    return str(found)


def to_channel(chat: Mapping[str, Any]) -> Channel:
    kind = str(chat.get("type"))
    return Channel(
        platform=PLATFORM,
        channel=chat_id(chat),
        label=chat.get("name"),
        kind="channel" if kind.endswith("_channel") else "chat",
        link=f"https://t.me/c/{chat_id(chat)}/" if kind.endswith(("_channel", "_supergroup")) else None,
    )


def to_entry(entry: Mapping[str, Any], channel: str, zone: ZoneInfo) -> Entry:
    if entry["type"] == "service":
        return "service entry"
    text = entry.get("text") or ""
    pieces = [text] if isinstance(text, str) else [part if isinstance(part, str) else part["text"] for part in text]
    reply = entry.get("reply_to_message_id")
    return Message(
        platform=PLATFORM,
        channel=channel,
        id=str(entry["id"]),
        time=_unix(entry.get("date_unixtime")) or _local(entry["date"], zone),
        text="".join(pieces) or None,
        origin=_peer(entry.get("forwarded_from_id")) or entry.get("forwarded_from"),
        reply_channel=(_peer(entry.get("reply_to_peer_id")) or channel) if reply else None,
        reply_id=str(reply) if reply else None,
        author=_peer(entry.get("from_id")),
        edited=_unix(entry.get("edited_unixtime")),
    )


def _peer(written: object) -> str | None:
    """The bare number of "channel123" or "user123", as the collector has it."""
    return str(written).lstrip("abcdefghijklmnopqrstuvwxyz") if written else None


def _unix(written: str | None) -> datetime | None:
    return datetime.fromtimestamp(int(written), UTC) if written and int(written) else None


def _local(written: str, zone: ZoneInfo) -> datetime:
    """Older exports have only the exporting computer's local time."""
    time = datetime.fromisoformat(written)
    time = time if time.tzinfo else time.replace(tzinfo=zone)
    if time.utcoffset() != time.replace(fold=1).utcoffset():
        raise ValueError(
            f"{written} came twice or never in {zone.key}, where the clocks changed; "
            "a current Telegram Desktop exports exact times"
        )
    return time.astimezone(UTC)
