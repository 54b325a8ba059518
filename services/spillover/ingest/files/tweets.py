"""Posts from X in each shape that they are saved in. Each is put into the API v2 shape, which the collector reads."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from spillover.ingest.files.columns import is_own_table, plain
from spillover.ingest.files.exports import Entry
from spillover.ingest.x.posts import LINK, PLATFORM, Post, included_posts, to_message
from spillover.records import Channel
from spillover.settings import Role

TWARC_COLUMNS = {"id", "author_id", "created_at", "text"}
_KINDS = ("retweeted", "quoted", "replied_to")
TWARC_NAMES = {
    plain(name): name
    for name in (
        *TWARC_COLUMNS,
        *("author.username", "in_reply_to_user_id", "edit_history_tweet_ids", "referenced_tweets"),
        *(name for kind in _KINDS for name in (f"{kind}_user_id", f"referenced_tweets.{kind}.id")),
    )
}
"""The columns of twarc-csv that are read."""
_NOTICES = {"delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning"}


def is_from_x(record: Mapping[str, Any], columns: Mapping[Role, str]) -> bool:
    """Whether it is a page, a notice or a post, rather than a row of someone's own table."""
    if "channel" in record or is_own_table(list(record), columns):
        return False
    if "text" in record or "full_text" in record:
        return record.keys() >= TWARC_COLUMNS or record.keys() >= {"id_str", "created_at"}
    return any(
        isinstance(record.get(key), list | dict) for key in ("data", "meta", "errors", "statuses", "tweet", *_NOTICES)
    )


def entries(record: Mapping[str, Any], account: Mapping[str, Any] | None = None) -> Iterator[Entry]:
    """Only the posts that were asked for: those that they quote or retweet give their text and origin."""
    if record.keys() & {"data", "meta", "errors"}:
        yield from _page(record)
    elif "statuses" in record:
        for status in record["statuses"]:
            yield from entries(status)
    elif record.keys() & {"tweet", "id_str"}:
        yield from _post(_from_v1(record.get("tweet", record), account), {})
    elif record.keys() & _NOTICES:
        yield "stream notice"
    else:
        yield from _post(record, {})


def _page(page: Mapping[str, Any]) -> Iterator[Entry]:
    posts, includes = page.get("data") or [], page.get("includes") or {}
    if not posts:
        yield "page without posts"
    included, users = included_posts(includes), {user["id"]: user for user in includes.get("users", ())}
    for post in [posts] if isinstance(posts, dict) else posts:
        yield from _post({"author": users.get(post.get("author_id")), **post}, included)


def _post(post: Post, included: Mapping[str, Post]) -> Iterator[Entry]:
    if not post.get("author_id"):
        yield "no channel"
        return
    message = to_message(post, included, pseudonym=lambda platform, author: author)
    handle = (post.get("author") or {}).get("username")
    yield Channel(platform=PLATFORM, channel=message.channel, label=handle, kind="channel", link=LINK)
    yield message


def _from_v1(tweet: Mapping[str, Any], account: Mapping[str, Any] | None) -> dict[str, Any]:
    """`account` is the owner of an archive, whose tweets do not name their author."""
    user = tweet.get("user") or account
    if user is None:
        raise ValueError("the tweet does not name its author; keep the archive's account.js beside this file")
    text = (tweet.get("extended_tweet") or {}).get("full_text") or tweet.get("full_text") or tweet.get("text")
    references = [
        {"type": kind, **_from_v1(tweet[key], None)}
        for kind, key in (("retweeted", "retweeted_status"), ("quoted", "quoted_status"))
        if tweet.get(key)
    ]
    if answered := tweet.get("in_reply_to_status_id_str"):
        references.append({"type": "replied_to", "id": answered})
    return {
        "id": tweet["id_str"],
        "author_id": user.get("id_str") or user["id"],
        "author": {"username": user.get("screen_name")},
        "created_at": parsedate_to_datetime(tweet["created_at"]).isoformat(),
        "text": text,
        "in_reply_to_user_id": tweet.get("in_reply_to_user_id_str"),
        "referenced_tweets": references,
    }


def twarc_entries(row: Mapping[str, Any]) -> Iterator[Entry]:
    """A row of twarc-csv, in its layout of 2021 or a later one."""
    if not any(row.get(name) for name in TWARC_COLUMNS):
        yield "empty row"
        return
    references = json.loads(row.get("referenced_tweets") or "[]") + [
        {"type": kind, "id": id, "author_id": row.get(f"{kind}_user_id")}
        for kind in _KINDS
        if (id := row.get(f"referenced_tweets.{kind}.id"))
    ]
    if not (row["id"] or "").isdigit() or not (row["author_id"] or "0").isdigit():
        raise ValueError(f"the ids {row['id']} and {row['author_id']} are not both whole; a spreadsheet rounds them")
    post = {
        **{name: row.get(name) for name in ("id", "author_id", "created_at", "in_reply_to_user_id")},
        "author": {"username": row.get("author.username")},
        "text": _twarc_text(row["text"] or "", encoded="referenced_tweets" in row),
        "edit_history_tweet_ids": json.loads(row.get("edit_history_tweet_ids") or "[]"),
        "referenced_tweets": references,
    }
    yield from _post(post, {})


def _twarc_text(cell: str, *, encoded: bool) -> str:
    """The older layout has the text as a JSON string; the later ones only escape its line breaks."""
    if encoded and cell.startswith('"'):
        with suppress(ValueError):
            return str(json.loads(cell)).encode(errors="replace").decode()
    return cell.replace("\\n", "\n")
