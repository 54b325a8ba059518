"""Which column of a table holds what."""

import re
from collections.abc import Mapping, Sequence

from spillover.settings import Role

LINE = "\0line"
"""A column that readers add: where in the file each row begins. No header can spell it."""

NAMES: dict[Role, tuple[str, ...]] = {
    "channel": (
        "channel",
        "channelid",
        "chatid",
        "channelname",
        "chat",
        "chatname",
        "room",
        "group",
        "account",
        "authorid",
    ),
    "time": ("time", "timestamp", "datetime", "createdat", "sentat", "postedat", "date"),
    "text": ("text", "message", "messagetext", "fulltext", "content", "body"),
    "id": ("id", "messageid", "msgid", "postid", "tweetid"),
    "toxicity": ("toxicity",),
    "origin": ("forwardfrom", "forwardedfrom", "fwdfrom", "origin"),
}
"""The usual names for each role, the likeliest first, without case, spaces or punctuation."""


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def find_roles(header: Sequence[str], chosen: Mapping[Role, str]) -> dict[Role, str]:
    """The column for each role that the header has. A chosen name rules out the usual ones, even if it is empty."""
    spelled = {plain(name): name for name in reversed(header)}
    taken = {plain(name) for name in chosen.values()}
    roles = {}
    for role, usual in NAMES.items():
        names = [plain(chosen[role])] if role in chosen else [name for name in usual if name not in taken]
        if found := next((spelled[name] for name in names if name and name in spelled), None):
            roles[role] = found
    return roles


def is_own_table(header: Sequence[str], chosen: Mapping[Role, str]) -> bool:
    """Whether it has a channel or a toxicity, which would be lost if its rows were taken for posts from X."""
    roles = find_roles(header, chosen)
    return roles.keys() >= {"channel", "time"} and (plain(roles["channel"]) != "authorid" or "toxicity" in roles)
