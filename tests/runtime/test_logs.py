import json
import logging
import threading

import pytest

from spillover.runtime import logs
from spillover.settings import load_settings


@pytest.fixture
def logged(data, capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    secrets = {"x": {"bearer_token": "the-token"}, "alerts": {"notify": ["json://localhost/the-hook"]}}
    yield lambda: logs.configure(load_settings(log_level="DEBUG", **secrets)), capsys
    logging.getLogger("spillover").setLevel(logging.NOTSET)
    logging.captureWarnings(False)


def test_lines_are_json_without_secrets_payloads_or_the_values_in_errors(logged):
    configure, capsys = logged
    configure()
    log, private = logging.getLogger("spillover.part"), "what somebody wrote"
    log.debug("Sent %s\nto json://localhost/the-hook", "the-token", extra={"count": 3, "to": "db://me:hunter2@host"})
    logging.getLogger("library").info(private)
    try:
        int(private)
    except ValueError:
        log.exception("Failed")
    first, second = map(json.loads, capsys.readouterr().err.splitlines())
    assert (first["message"], first["count"], first["to"]) == ("Sent ***\nto ***", 3, "db://me:***@host")
    assert (second["level"], second["error"]) == ("error", "ValueError")
    assert "int(private)" in second["traceback"]
    assert private not in json.dumps(second)


def test_library_that_repeats_itself_is_heard_once(logged):
    configure, capsys = logged
    configure()
    for name in ["library", "spillover.part"] * 3:
        logging.getLogger(name).error("Again")
    heard = [json.loads(line)["logger"] for line in capsys.readouterr().err.splitlines()]
    assert heard == ["library", *["spillover.part"] * 3]
