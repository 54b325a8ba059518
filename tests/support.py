"""What the tests of whole commands share."""

import contextlib
import io
import re
import subprocess
import sys
import time
import urllib.request
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal
from prometheus_client.parser import text_string_to_metric_families

from spillover.cli import main
from spillover.frames import TIME

START = datetime(2024, 6, 1, tzinfo=UTC)
PLANTED = {("c0", "c1"), ("c2", "c3")}


def scored_stream(days=10, channels=6, daily=90, seed=0):
    """Scored messages in which c1 follows c0, and c3 follows c2, ten minutes later."""
    rng = np.random.default_rng(seed)
    frames, logits, times = [], [], []
    for channel in range(channels):
        times.append(np.sort(rng.integers(0, days * 86_400, days * daily)))
        logits.append(rng.normal(size=days * daily))
        if (f"c{channel - 1}", f"c{channel}") in PLANTED:
            recent = np.convolve(logits[-2], np.ones(5) / np.sqrt(5))
            logits[-1] += np.tanh(recent[np.searchsorted(times[-2], times[-1] - 600).clip(1) - 1])
        frames.append(
            pl.DataFrame(
                {
                    "channel": f"c{channel}",
                    "id": np.arange(days * daily).astype(str),
                    "time": pl.Series((times[-1] + int(START.timestamp())) * 1_000_000).cast(TIME),
                    "toxicity": (1 / (1 + np.exp(1.5 - logits[-1]))).round(6),
                }
            )
        )
    return pl.concat(frames).sort("time")


def spillover(*arguments, code=0):
    """Runs the command in this process, and gives what it said."""
    said = io.StringIO()
    with (
        patch.object(sys, "argv", ["spillover", *map(str, arguments)]),
        contextlib.redirect_stderr(said),
        contextlib.redirect_stdout(said),
    ):
        try:
            main()
        except SystemExit as end:
            ended = end.code
    assert ended == code, said.getvalue()
    return said.getvalue()


def pairs(path):
    return set(pl.read_csv(path, infer_schema=False).select("source", "target").rows())


def assert_same_results(one, other):
    for name in ("windows.parquet", "messages.parquet"):
        assert_frame_equal(pl.read_parquet(Path(one, name)), pl.read_parquet(Path(other, name)), check_exact=True)
    for name in ("edges.csv", "leads.csv", "channels.csv"):
        assert Path(one, name).read_text() == Path(other, name).read_text()


def eventually(look, seconds=90):
    """The first true thing that `look` gives. Only for waiting on another process."""
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return seen


class Process:
    """The command as a process of its own, killed when the block ends."""

    def __init__(self, *arguments, log="process.log"):
        self.log = Path(log)
        with self.log.open("w") as file:
            command = [sys.executable, "-m", "spillover", *map(str, arguments)]
            self.child = subprocess.Popen(command, stdout=file, stderr=file)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.child.kill()
        self.child.wait()

    @property
    def address(self):
        def announced():
            found = re.search(r"http://127\.0\.0\.1:\d+", self.log.read_text())
            assert found or self.child.poll() is None, self.log.read_text()
            return found

        return eventually(announced)[0]

    def get(self, path):
        with urllib.request.urlopen(self.address + path, timeout=60) as reply:
            return reply.read().decode()

    def samples(self, prefix):
        families = text_string_to_metric_families(self.get("/metrics"))
        return [sample for family in families for sample in family.samples if sample.name.startswith(prefix)]

    def edges(self):
        return {(sample.labels["source"], sample.labels["target"]) for sample in self.samples("spillover_edge_")}
