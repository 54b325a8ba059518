from contextlib import ExitStack

import pytest

from tests.presentation.served import System, labelled


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Makes a `System` on an empty store."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def made(analysis=None, **settings):
            system = System(tmp_path, analysis, **settings)
            stack.enter_context(system.store)
            return system

        yield made


@pytest.fixture
def system(start):
    return start(labelled())
