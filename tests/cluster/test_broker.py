import json
import socket
from types import SimpleNamespace
from unittest.mock import MagicMock

import psutil
import pytest

from spillover.runtime.cluster import broker
from spillover.settings import load_settings
from tests.cluster.gateway import certificate, gateway
from tests.cluster.support import Service
from tests.support import eventually, scored_stream, spillover


def test_producer_and_worker_use_tls_and_sasl_and_listen_only_on_loopback(mock_kafka, monkeypatch):
    scored_stream(days=1).write_csv("some.csv")
    server, client = certificate("server"), certificate("client")
    right = {"security": "SASL_SSL", "username": "me", "password": "open sesame", "ca_file": server[0]}
    for name, value in (right | {"cert_file": client[0], "key_file": client[1]}).items():
        monkeypatch.setenv(f"SPILLOVER_BROKER__{name.upper()}", str(value))
    with gateway(mock_kafka, server, client[0], "me", "open sesame") as address:
        monkeypatch.setenv("SPILLOVER_KAFKA", address)
        with Service("worker", "scoring") as worker:
            spillover("ingest", "file", "some.csv")
            eventually(lambda: worker.total("worker_messages_total") == 540)
            sockets = psutil.Process(worker.child.pid).net_connections()
            assert [one.laddr.ip for one in sockets if one.status == "LISTEN"] == ["127.0.0.1"]
            worker.stop()
        assert "open sesame" not in json.dumps(worker.lines())
        monkeypatch.setattr(broker, "WAIT_SECONDS", 2)
        for name, wrong in (("PASSWORD", "guess"), ("CA_FILE", str(client[0]))):
            with monkeypatch.context() as changed:
                changed.setenv(f"SPILLOVER_BROKER__{name}", wrong)
                assert "broker settings" in spillover("ingest", "file", "some.csv", code=1)


@pytest.mark.parametrize(
    ("variables", "advice"),
    [
        ({"KAFKA": ""}, "SPILLOVER_KAFKA"),
        ({}, "Check that it is up"),
        ({"BROKER__SECURITY": "SASL_SSL"}, "SPILLOVER_BROKER__USERNAME"),
        ({"BROKER__PASSWORD": "secret"}, "broker.security"),
        ({"BROKER__SECURITY": "SSL", "BROKER__CA_FILE": "missing.pem"}, "ca_file"),
    ],
)
def test_broker_that_cannot_be_used_is_explained(data, monkeypatch, variables, advice):
    monkeypatch.setattr(broker, "WAIT_SECONDS", 1)
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        for name, value in ({"KAFKA": f"127.0.0.1:{refusing.getsockname()[1]}"} | variables).items():
            monkeypatch.setenv(f"SPILLOVER_{name}", value)
        assert advice in spillover("dead-letters", "list", code=1)


def test_missing_topics_are_replicated_and_keep_text_no_longer_than_the_store(data, monkeypatch):
    admin = MagicMock(spec=broker.KafkaAdminClient)
    admin.list_topics.return_value = ["spillover-messages"]
    admin.describe_cluster.return_value = {"brokers": [SimpleNamespace()] * 5}
    monkeypatch.setattr(broker, "KafkaAdminClient", lambda **options: admin)
    broker.create_topics(load_settings(kafka="127.0.0.1:1", retention_days=10))
    made = {name: topic for call in admin.create_topics.call_args_list for name, topic in call.args[0].items()}
    days = {name.removeprefix("spillover-"): int(one["configs"]["retention.ms"]) / 864e5 for name, one in made.items()}
    assert days == {"messages-backfill": 7, "scored": 7, "scored-backfill": 7, "windows": 7, "dead-letters": 10}
    assert {(one["replication_factor"], one["configs"]["min.insync.replicas"]) for one in made.values()} == {(3, "2")}
