import io

import pytest
from telethon import errors

from tests.collectors.harness import watch
from tests.collectors.telegram_script import API_HASH
from tests.support import spillover


@pytest.fixture
def log_in(telegram, data, monkeypatch):
    def answering(*answers, code=0):
        hidden = iter(answers[1:])
        monkeypatch.setattr("sys.stdin", io.StringIO(answers[0] + "\n"))
        monkeypatch.setattr("getpass.getpass", lambda *arguments, **options: next(hidden))
        return spillover("telegram", "login", code=code)

    telegram.authorised = False
    (data / "telegram.session").unlink()
    return answering


def test_two_step_login_leaves_a_private_session_that_works(telegram, log_in, data, everything_logged):
    telegram.password = "correct horse"
    said = log_in("+44 7700 900123", "99999", "12345", "wrong horse", "correct horse")
    assert "terms" in said
    assert "legal basis" in said
    session = data / "telegram.session"
    assert session.stat().st_mode & 0o777 == 0o600
    assert "Logged in as Watcher" in spillover("check")
    assert not [
        secret for secret in (API_HASH, "horse", session.read_text()) if secret in said + everything_logged.text
    ]


def test_failed_login_leaves_no_session(log_in, data):
    assert "wrong 3 times" in log_in("+44 7700 900123", "1", "2", "3", code=1)
    assert not (data / "telegram.session").exists()


def test_wrong_hash_names_its_setting(log_in, monkeypatch):
    monkeypatch.setenv("SPILLOVER_TELEGRAM__API_HASH", "wrong-hash")
    said = log_in("+44 7700 900123", code=1)
    assert "SPILLOVER_TELEGRAM__API_HASH" in said
    assert "wrong-hash" not in said


@pytest.mark.parametrize("fault", ["revoked", "duplicated", "missing", "damaged"])
def test_unusable_session_ends_the_collector_and_says_to_log_in(telegram, data, fault):
    telegram.add(100, "news")
    watch({"telegram": "news"})
    telegram.authorised = fault != "revoked"
    if fault == "duplicated":
        telegram.interruptions["GetHistory", 1] = errors.AuthKeyDuplicatedError(None)
    elif fault == "missing":
        (data / "telegram.session").unlink()
    elif fault == "damaged":
        (data / "telegram.session").write_bytes(b"SQLite format 3\0\xff")
    assert "spillover telegram login" in spillover("ingest", "telegram", "--once", code=1)
