"""`spillover ingest PLATFORM --once`, killed by SIGKILL just before or just after its nth delivery is durable."""

import os
import signal
import sys
from itertools import count
from unittest.mock import patch

from spillover.cli import main
from spillover.runtime.pipeline import Pipeline
from spillover.runtime.scoring import Scoring
from tests.collectors.harness import MINUTE, NOW, FlatScorer, Time, keeping
from tests.collectors.telegram_script import Script

MESSAGES = 350


def fill(script):
    chat = script.add(100, "news")
    return [str(chat.post(NOW - number * MINUTE, "text")) for number in range(MESSAGES, 0, -1)]


def run(platform, fatal_moment):
    time, moments, deliver = Time(), count(1), Pipeline.deliver
    fill(script := Script(time))

    def pass_moment():
        if next(moments) == fatal_moment:
            os.kill(os.getpid(), signal.SIGKILL)

    def deliver_dangerously(*arguments, **options):
        pass_moment()
        deliver(*arguments, **options)
        pass_moment()

    with (
        script.answering(),
        keeping(time),
        patch.object(Pipeline, "deliver", deliver_dangerously),
        patch.object(Scoring, "scorer", FlatScorer()),
        patch.object(sys, "argv", ["spillover", "ingest", platform, "--once"]),
    ):
        main()


if __name__ == "__main__":
    run(sys.argv[1], int(sys.argv[2]))
