"""What a channel is called, and where its page and its messages are."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote, urlencode

from spillover.presentation import wording
from spillover.records import Channel, Edge, Relay


@dataclass(frozen=True)
class Names:
    directory: Mapping[str, Channel]
    root: str | None = None
    """What the console's paths begin with. None in a page that stands alone, and so links to no other."""
    day: str | None = None
    """Of the network whose edges are linked to, if it is not the latest."""

    @cached_property
    def _labels(self) -> dict[str, str]:
        """Anybody can take a label, so one that is not unique is shown with the id."""
        labels = {name: channel.label for name, channel in self.directory.items() if channel.label}
        uses = Counter(labels.get(name, name) for name in self.directory)
        return {name: label if uses[label] == 1 else f"{label} ({name})" for name, label in labels.items()}

    def label(self, channel: str) -> str:
        return self._labels.get(channel, channel)

    def subject(self, scope: str, name: str) -> str:
        """What an alert is about."""
        return {"group": f"the group {name}", "platform": f"all of {wording.platform(name)}"}.get(
            scope, self.label(name)
        )

    def edge(self, pair: Edge | Relay) -> str:
        """Its page, or else its card in this one."""
        own = self.to("/edge", source=pair.source, target=pair.target, day=self.day)
        return own or f"#edge-{wording.key((pair.source, pair.target))}"

    def channel(self, channel: str) -> str:
        """Its page, or else its row in this one."""
        return self.to("/channel", id=channel) or f"#channel-{wording.key(channel)}"

    def to(self, path: str, **query: object) -> str | None:
        """The address of one of the console's pages."""
        given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
        return None if self.root is None else f"{self.root}{quote(path)}{'?' * bool(given)}{given}"

    def source(self, channel: str, id: str) -> str | None:
        """A message's address on its platform. A directory can come from a file, so only the web's will do."""
        link = known.link if (known := self.directory.get(channel)) else None
        return link + quote(id, safe="") if link and link.startswith(("https://", "http://")) else None
