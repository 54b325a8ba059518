import json

import numpy as np
import pytest

from spillover.errors import SpilloverError
from spillover.scoring.constructs import Vectors
from tests.scoring.constructs import planted

FIRST = planted.model({"ódio": (1, 2), "#b": (3, 4)})
SECOND = planted.model({"c": (5, 6)})


def test_a_saved_model_comes_back_memory_mapped(tmp_path):
    FIRST.save(tmp_path / "model")
    loaded = Vectors.load(tmp_path / "model")
    assert isinstance(loaded.matrix, np.memmap)
    assert loaded.matrix.tolist() == [[1, 2], [3, 4]]
    assert (loaded.description, loaded.version) == (FIRST.description, FIRST.version)


def test_saving_replaces_a_model_and_nothing_else(tmp_path):
    (tmp_path / "vectors-mine.npy").write_text("kept")
    FIRST.save(tmp_path)
    SECOND.save(tmp_path)
    assert Vectors.load(tmp_path).description.words == ("c",)
    assert {path.name for path in tmp_path.iterdir()} == {
        "vectors-mine.npy",
        "constructs.json",
        f"vectors-{SECOND.version}.npy",
    }


def test_a_failed_save_leaves_the_earlier_model(tmp_path, monkeypatch):
    def full_disk(file, *arguments, **options):
        file.write(b"half")
        raise OSError("No space left on device")

    FIRST.save(tmp_path)
    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(OSError, match="No space"):
        SECOND.save(tmp_path)
    assert Vectors.load(tmp_path).version == FIRST.version
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda index, array: index.unlink(), "not a folder with a construct model"),
        (lambda index, array: index.write_text("{"), "damaged"),
        (lambda index, array: index.write_text(json.dumps({"format": 99})), "format 99"),
        (lambda index, array: array.unlink(), "damaged"),
        (lambda index, array: array.write_bytes(b""), "damaged"),
        (lambda index, array: array.write_bytes(array.read_bytes()[:-4]), "damaged"),
        (lambda index, array: array.write_bytes(array.read_bytes()[:-4] + b"1234"), "does not match"),
        (lambda index, array: np.save(array, np.array([{}], dtype=object)), "damaged"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, damage, complaint):
    FIRST.save(tmp_path)
    damage(tmp_path / "constructs.json", next(tmp_path.glob("*.npy")))
    with pytest.raises(SpilloverError, match=complaint):
        Vectors.load(tmp_path)
