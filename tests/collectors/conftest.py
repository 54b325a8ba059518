import logging
from contextlib import ExitStack
from dataclasses import replace

import pytest

from spillover.progress import silent
from spillover.runtime.collectors import service
from spillover.runtime.collectors.ledger import open_ledger
from spillover.runtime.scoring import Scoring
from spillover.settings import load_settings
from tests.collectors.harness import FlatScorer, Time
from tests.collectors.telegram_script import API_HASH, Script, login_text
from tests.collectors.x_server import HANG_UP, TOKEN, XServer


@pytest.fixture
def time(data, monkeypatch):
    """The clock of the commands and the platforms."""
    clock, job = Time(), service.Job
    monkeypatch.setattr(service, "Job", lambda *given: replace(job(*given), clock=clock, sleep=clock.sleep))
    monkeypatch.setattr(Scoring, "scorer", FlatScorer())
    return clock


@pytest.fixture
def x(time, monkeypatch):
    with XServer(time) as server:
        monkeypatch.setenv("SPILLOVER_X__BEARER_TOKEN", TOKEN)
        monkeypatch.setenv("SPILLOVER_X__API_URL", server.url)
        yield server
        if server.stream:
            server.stream.put(HANG_UP)
        server.shutdown()


@pytest.fixture
def telegram(time, data, monkeypatch):
    script = Script(time)
    monkeypatch.setattr("telethon.client.telegrambaseclient.MTProtoSender", script.sender)
    monkeypatch.setenv("SPILLOVER_TELEGRAM__API_ID", "12345")
    monkeypatch.setenv("SPILLOVER_TELEGRAM__API_HASH", API_HASH)
    (data / "telegram.session").write_text(login_text())
    return script


@pytest.fixture
def closing():
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def ledger(time, closing):
    return closing(open_ledger(load_settings(), silent))


@pytest.fixture
def everything_logged(caplog):
    caplog.set_level(logging.DEBUG)
    return caplog
