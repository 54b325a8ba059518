"""How much longer until there is enough data, at the rate at which it has come so far."""

import math
import re
from datetime import timedelta

from spillover.presentation.digest import Digest
from spillover.records import ChannelMeasures

_SHORTFALL = re.compile(r"posted in (\d+) of the (\d+)")


def days_until(share: float | None, digest: Digest) -> int | None:
    """Given the share of what is needed that the network's span has brought."""
    if not share or share >= 1:
        return None
    return math.ceil((digest.network.end - digest.steps.start) / timedelta(days=1) * (1 / share - 1))


def days_to_test(channel: ChannelMeasures, digest: Digest) -> int | None:
    """None if waiting will not help: the channel lacks something else, or is too quiet for the rolling window."""
    found = _SHORTFALL.search(channel.not_tested or "")
    if not found or not (share := int(found[1]) / int(found[2])):
        return None
    window = timedelta(days=digest.network.settings.get("window_days", 0))
    return days_until(share, digest) if (digest.network.end - digest.steps.start) / share <= window else None


def days_to_first_test(digest: Digest) -> int | None:
    return min(filter(None, (days_to_test(channel, digest) for channel in digest.network.channels)), default=None)
