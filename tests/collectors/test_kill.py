import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.collectors import killed
from tests.collectors.harness import MINUTE, NOW, covered, posts_paid, stored, watch
from tests.support import spillover


@pytest.mark.parametrize(("platform", "channel"), [("x", "vote"), ("telegram", "100")])
def test_kill_9_on_either_side_of_a_write_loses_and_repeats_nothing(x, telegram, platform, channel, monkeypatch):
    watch({"query": "vote"}, {"telegram": "news"})
    posts = [x.post("vote", NOW - number * MINUTE) for number in range(killed.MESSAGES, 0, -1)]
    expected = posts if platform == "x" else killed.fill(telegram)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    # Before the second page is written; then after it is, with its cursor not yet moved.
    for moment, count in [(3, 100), (4, 200)]:
        ended = subprocess.run([sys.executable, "-m", killed.__name__, platform, str(moment)], check=False)
        assert ended.returncode == -signal.SIGKILL
        assert stored("id") == expected[-count:]
        assert min(stored("time")) <= covered(channel)[0][0]
    spillover("ingest", platform, "--once")
    assert stored("id") == expected
    assert len(covered(channel)) == 1
    assert platform != "x" or posts_paid() >= len(x.served)
