import pytest

from spillover.scoring.constructs import train
from tests.scoring.constructs import planted


@pytest.fixture(scope="session")
def planted_corpus():
    return planted.messages(4_000)


@pytest.fixture(scope="session")
def planted_vectors(planted_corpus):
    return train([planted_corpus["text"]])
