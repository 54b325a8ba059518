"""Which account a watchlist's entry names, and whether its posts can be read."""

import re
from collections.abc import Sequence

from spillover.ingest.setbacks import EntryError, UnavailableError
from spillover.ingest.x.api import Client
from spillover.records import Record

_PER_REQUEST = 100


class Account(Record, frozen=True, kw_only=True):
    id: str
    handle: str


def find(client: Client, entry: str) -> Account:
    """From a handle, a profile's link or an id. A handle that is all digits needs its @."""
    named = re.fullmatch(r"(?:(?:https?://)?(?:www\.)?(?:x|twitter)\.com/|@)?(\w+)/?", entry.strip(), re.ASCII)
    if named is None or (len(named[1]) > 15 and not named[0].isdigit()):
        raise EntryError("This is not a handle, a profile's link or an id.")
    reply = client.get_user(id=named[0]) if named[0].isdigit() else client.get_user(username=named[1])
    if "data" not in reply:
        raise EntryError("X has no such account, or has suspended it. Check the spelling.")
    return Account(id=str(reply["data"]["id"]), handle=reply["data"]["username"])


def standing(client: Client, ids: Sequence[str]) -> dict[str, Account | EntryError]:
    """Each account as it is now, or why it cannot be read: search would show such a one as merely quiet."""
    gone = EntryError("The account is suspended or deleted.")
    found: dict[str, Account | EntryError] = dict.fromkeys(ids, gone)
    for first in range(0, len(ids), _PER_REQUEST):
        reply = client.get_users(ids=list(ids[first : first + _PER_REQUEST]), user_fields="protected")
        if "data" not in reply and "errors" not in reply:
            raise UnavailableError("X's reply held no accounts.")
        for user in reply.get("data", ()):
            account = Account(id=str(user["id"]), handle=user["username"])
            found[account.id] = EntryError("The account is protected.") if user.get("protected") else account
    return found
