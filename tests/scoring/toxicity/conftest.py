import pytest

from spillover.scoring.toxicity import load_scorer
from spillover.settings import Settings


@pytest.fixture(scope="session")
def settings(tmp_path_factory, models):
    folder = tmp_path_factory.mktemp("toxicity")
    (folder / "models").symlink_to(models)
    return Settings(data=folder, threads=1)


@pytest.fixture(scope="session")
def scorer(settings):
    return load_scorer(settings)
