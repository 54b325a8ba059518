import os
import uuid
from contextlib import nullcontext

import pytest

from spillover.runtime.cluster.broker import topics
from spillover.settings import load_settings
from tests.cluster.mock_kafka import MockKafka
from tests.cluster.relay import LateSyncs, relaying

PARTITIONS = 4


@pytest.fixture
def own_topics(data, monkeypatch):
    monkeypatch.setenv("SPILLOVER_BROKER__PREFIX", f"test-{uuid.uuid4().hex[:8]}")
    monkeypatch.setenv("SPILLOVER_BROKER__PARTITIONS", str(PARTITIONS))


@pytest.fixture
def mock_kafka(own_topics, monkeypatch):
    with MockKafka() as broker:
        monkeypatch.setenv("SPILLOVER_KAFKA", broker.servers)
        broker.create_topics(topics(load_settings()), PARTITIONS)
        yield broker


@pytest.fixture
def kafka(own_topics, request, monkeypatch):
    """Sets SPILLOVER_KAFKA. Gives the mock, or None where SPILLOVER_TEST_KAFKA names a real broker."""
    if real := os.environ.get("SPILLOVER_TEST_KAFKA"):
        return monkeypatch.setenv("SPILLOVER_KAFKA", real)
    return request.getfixturevalue("mock_kafka")


@pytest.fixture
def shared_kafka(kafka):
    """As `kafka`, for groups of several workers."""
    with relaying(kafka.servers, LateSyncs()) if kafka else nullcontext() as port:
        if kafka:
            kafka.advertise(port)
        yield kafka
