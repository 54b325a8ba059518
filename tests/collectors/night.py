"""`spillover ingest PLATFORM` as a live process, with the scripted platforms inside it.

Its clock starts at the first argument, and runs as fast as it can up to the time in the file `until`.
"""

import os
import sys
import time as real
from datetime import datetime
from pathlib import Path

from spillover.cli import main
from tests.collectors.harness import DAY, MINUTE, NOW, Time, keeping
from tests.collectors.telegram_script import Script
from tests.collectors.x_server import XServer

SINCE = NOW - 2 * DAY
TIMES = [
    SINCE - MINUTE,
    *(NOW - 10 * MINUTE * number for number in range(230, 0, -1)),
    *(NOW + MINUTE * number for number in (*range(1, 60, 2), 600, 1510)),
]
"""Of each platform's posts. The first is before `SINCE`."""
CHANGED_AT, DELETED, EDITED = NOW + 50 * MINUTE, (5, 231), 6
"""Posts are named by their place in `TIMES`. Only Telegram's is edited."""


def let_run(until):
    Path("next").write_text(until.isoformat())
    Path("next").replace("until")


class Night(Time):
    def __init__(self):
        super().__init__()
        self.telegram, self.x = Script(self), XServer(self)
        self.chat = self.telegram.add(100, "news")
        self.events = sorted([*((time, self.post) for time in TIMES), (CHANGED_AT, self.change)], key=lambda e: e[0])

    def post(self, time):
        text = f"vote number {self.chat.top}"
        self.chat.post(time, text)
        self.x.post(text, time)

    def change(self, time):
        self.chat.edit(EDITED + 1, time, "vote, on second thoughts")
        for place in DELETED:
            self.chat.delete(place + 1)
            self.x.deleted[self.x.posts[place]["id"]] = "deleted"

    def move_to(self, now):
        while self.events and self.events[0][0] <= now:
            time, event = self.events.pop(0)
            event(time)
        self.now = now

    def sleep(self, seconds):
        if self.now < datetime.fromisoformat(Path("until").read_text()):
            self.move_to(self.now + seconds * MINUTE / 60)
        else:
            real.sleep(0.05)


def run(start, platform):
    night = Night()
    night.move_to(datetime.fromisoformat(start))
    os.environ["SPILLOVER_X__API_URL"] = night.x.url
    sys.argv = ["spillover", "ingest", platform, "--since", SINCE.isoformat()]
    with keeping(night), night.telegram.answering():
        main()


if __name__ == "__main__":
    run(*sys.argv[1:])
