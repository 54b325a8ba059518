"""Telethon's own sender, against a loopback socket that is no Telegram."""

import socketserver
import threading

import pytest
from telethon import functions

from spillover.ingest.setbacks import UnavailableError
from spillover.ingest.telegram import api
from spillover.settings import load_settings
from tests.collectors.telegram_script import API_HASH, login_text
from tests.support import eventually


@pytest.mark.parametrize("behaviour", ["hangs up", "stays silent", "sends rubbish"])
def test_broken_connection_is_an_outage_and_the_next_request_connects_anew(data, monkeypatch, behaviour):
    connections, requests = [], []

    def handle(connection, *rest):
        connections.append(connection.recv(4096))
        if behaviour == "sends rubbish":
            connection.sendall(b"\x10\0\0\0" + bytes(12))
        while behaviour != "hangs up" and connection.recv(4096):
            pass

    monkeypatch.setattr(api, "TIMEOUT_SECONDS", 1)
    settings = load_settings(telegram={"api_id": 1, "api_hash": API_HASH})
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with api.Telegram(settings, login_text(server.server_address[1])) as telegram:

            def connected_again():
                with pytest.raises(UnavailableError, match="Telegram"):
                    telegram.call(functions.updates.GetStateRequest())
                requests.append(len(connections))
                return len(connections) >= 2

            # On a busy machine a request can time out before it has connected.
            eventually(connected_again)
        server.shutdown()
    assert len(connections) <= len(requests)
