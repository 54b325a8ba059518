import logging
from contextlib import ExitStack

import pytest

from spillover.ingest.x import api
from spillover.runtime.collectors import job
from spillover.runtime.collectors.ledger import open_ledger
from spillover.runtime.scoring import Scoring
from spillover.settings import load_settings
from tests.collectors.harness import FlatScorer, Time, keeping
from tests.collectors.telegram_script import API_HASH, Script, login_text
from tests.collectors.x_server import HANG_UP, TOKEN, XServer


@pytest.fixture
def time(data, monkeypatch):
    """The clock of the commands and the platforms."""
    monkeypatch.setattr(Scoring, "scorer", FlatScorer())
    with keeping(clock := Time()):
        yield clock


@pytest.fixture
def x(time, monkeypatch):
    # The server sends no keep-alives, so a slow test would look like a stalled stream.
    monkeypatch.setattr(api, "TIMEOUT_SECONDS", 600)
    with XServer(time) as server:
        monkeypatch.setenv("SPILLOVER_X__BEARER_TOKEN", TOKEN)
        monkeypatch.setenv("SPILLOVER_X__API_URL", server.url)
        yield server
        if server.stream:
            server.stream.put(HANG_UP)
        server.shutdown()


@pytest.fixture
def telegram(time, data, monkeypatch):
    monkeypatch.setenv("SPILLOVER_TELEGRAM__API_ID", "12345")
    monkeypatch.setenv("SPILLOVER_TELEGRAM__API_HASH", API_HASH)
    (data / "telegram.session").write_text(login_text())
    with (script := Script(time)).answering():
        yield script


@pytest.fixture
def closing():
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def ledger(time, closing):
    return closing(open_ledger(load_settings(), job.Job(list)))


@pytest.fixture
def everything_logged(caplog):
    caplog.set_level(logging.DEBUG)
    return caplog
