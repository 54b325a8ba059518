"""From an API v2 post to a message."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from spillover.ingest.pseudonyms import Pseudonym
from spillover.records import EPOCH, Message

PLATFORM = "x"
LINK = "https://x.com/i/status/"

Post = Mapping[str, Any]
"""As the API gives it, or flattened by twarc, which writes each referenced post into its reference."""

_ID_EPOCH_MS = 1_288_834_974_657
# X escapes only these. A general decoder would also turn the "&copy=1" of a link into "©=1".
_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">"}


def included_posts(includes: Mapping[str, Any] | None) -> dict[str, Post]:
    """The posts of a reply's `includes`, by id."""
    return {str(post["id"]): post for post in (includes or {}).get("tweets") or ()}


def to_message(
    post: Post, included: Mapping[str, Post], channel: str | None = None, pseudonym: Pseudonym | None = None
) -> Message:
    """The post as a message of `channel`, or else of its author's account. No `pseudonym`, no author.

    An edit takes the id and time of its first version, and so replaces it. A retweet has its original's whole text.
    Raises KeyError, TypeError or ValueError for what is not a post.
    """
    references = {
        reference["type"]: {**reference, **included.get(str(reference["id"]), {})}
        for reference in post.get("referenced_tweets") or ()
    }
    original = references.get("retweeted", {})
    answered = references.get("replied_to") or references.get("quoted", {})
    author, first, written = post.get("author_id"), _first_id(post), created(post)
    return Message(
        platform=PLATFORM,
        channel=channel or str(post["author_id"]),
        id=first,
        time=written - (_id_time(str(post["id"])) - _id_time(first)),
        text=_text(original) or _text(post),
        origin=_string(original.get("author_id") or (_retweeted_account(post) if original else None)),
        origin_id=_first_id(original) if original else None,
        reply_channel=_string(post.get("in_reply_to_user_id") or answered.get("author_id")),
        reply_id=_first_id(answered) if answered else None,
        author=pseudonym(PLATFORM, str(author)) if pseudonym and author else None,
        edited=written if first != str(post["id"]) else None,
    )


def created(post: Post) -> datetime:
    """When this version was posted."""
    if stated := post.get("created_at"):
        time = datetime.fromisoformat(stated)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return _id_time(str(post["id"]))


def unescape(text: str) -> str:
    """The text as its author typed it."""
    return re.sub("|".join(_ENTITIES), lambda found: _ENTITIES[found[0]], text)


def _id_time(post_id: str) -> datetime:
    """Above its low 22 bits, an id counts milliseconds."""
    return EPOCH + timedelta(seconds=((int(post_id) >> 22) + _ID_EPOCH_MS) // 1000)


def _first_id(post: Post) -> str:
    return str((post.get("edit_history_tweet_ids") or [post["id"]])[0])


def _text(post: Post) -> str | None:
    text = (post.get("note_tweet") or {}).get("text") or post.get("text")
    # JSON can hold half of an emoji, as where a text was cut. UTF-8 cannot.
    return unescape(text).encode(errors="replace").decode() if text else None


def _retweeted_account(post: Post) -> str | None:
    """Where the original is withheld, the mention in "RT @name:" still gives its author."""
    mentions = (post.get("entities") or {}).get("mentions") or ()
    return next((mention.get("id") for mention in mentions if mention.get("start") == len("RT ")), None)


def _string(value: object) -> str | None:
    return None if value is None else str(value)
