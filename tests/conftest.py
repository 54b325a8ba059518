import os
import shutil

import pytest
from hypothesis import settings

pytest_plugins = ["tests.store.fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

for _name in [name for name in os.environ if name.startswith("SPILLOVER_") and not name.startswith("SPILLOVER_TEST_")]:
    del os.environ[_name]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A test may skip on a machine that lacks its program. CI installs them all."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """One models folder for the whole run, so that the toxicity model is built once."""
    return tmp_path_factory.mktemp("models")


@pytest.fixture
def data(tmp_path, models, monkeypatch):
    """An empty data folder, named by SPILLOVER_DATA, and a working folder without a spillover.toml."""
    folder = tmp_path / "data"
    folder.mkdir()
    (folder / "models").symlink_to(models)
    monkeypatch.setenv("SPILLOVER_DATA", str(folder))
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture(scope="session")
def chromium():
    return shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("needs Chromium on PATH")
