from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from spillover.errors import SpilloverError
from spillover.progress import silent
from spillover.scoring.toxicity import builtin, files, load_scorer
from spillover.settings import Settings


@pytest.fixture
def offline(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    for name in builtin.HASHES:
        (folder / name).symlink_to(files.fetch(builtin.ENCODER, name, builtin.REVISION, silent))
    return folder


def test_without_network_or_cache_the_error_says_how_to_supply_a_folder(offline, tmp_path):
    with pytest.raises(SpilloverError, match="set SPILLOVER_TOXICITY__ENCODER to that folder"):
        load_scorer(Settings(data=tmp_path))
    with pytest.raises(SpilloverError, match="set SPILLOVER_TOXICITY__MODEL to its folder"):
        load_scorer(Settings(data=tmp_path, toxicity={"model": "unitary/toxic-bert"}))


def test_supplied_folder_gives_the_same_scorer_and_is_needed_only_once(scorer, encoder, offline, tmp_path):
    texts = pl.Series(["what a nasty little liar", "what a lovely day"])
    for toxicity in ({"encoder": encoder}, {}):
        supplied = load_scorer(Settings(data=tmp_path, toxicity=toxicity))
        assert supplied.version == scorer.version
        assert supplied.score(texts).equals(scorer.score(texts))


def test_encoder_with_another_hash_is_refused(encoder, tmp_path):
    (tmp_path / builtin.VOCABULARY).symlink_to(encoder / builtin.VOCABULARY)
    with (encoder / builtin.CHECKPOINT).open("rb") as whole:
        (tmp_path / builtin.CHECKPOINT).write_bytes(whole.read(100_000))
    with pytest.raises(SpilloverError, match="does not have the recorded hash"):
        load_scorer(Settings(data=tmp_path, toxicity={"encoder": tmp_path}))


def test_interrupted_build_leaves_nothing_and_rivals_build_once(tmp_path):
    def interrupted(into):
        (into / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        files.build_once(tmp_path / "model", interrupted)
    assert not (tmp_path / "model").exists()

    builds = []
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: files.build_once(tmp_path / "model", builds.append), range(4)))
    assert len(builds) == 1
    assert not any((tmp_path / "model").iterdir())


def test_shipped_weights_stay_under_20_mb():
    assert builtin.WEIGHTS.stat().st_size < 20e6
