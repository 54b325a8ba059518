import polars as pl
import pytest

from spillover.errors import SpilloverError
from spillover.shelf import Shelf, regrouped


@pytest.fixture
def on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr("spillover.shelf.PART_BYTES", 1)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def test_frames_come_back_as_they_were_and_leave_no_file(on_disk, tmp_path):
    frames = [pl.DataFrame({"text": ["a\x00", None, ""], "^.*$": [1.5, None, 2]}), pl.DataFrame({"text": ["😀"]})]
    shelf = Shelf(frames[:1])
    assert shelf[-1].equals(frames[0])
    shelf.append(frames[1])
    assert [frame.rows() for frame in shelf] == [frame.rows() for frame in frames]
    assert pl.concat(shelf.select("text"))["text"].to_list() == ["a\x00", None, "", "😀"]
    assert (shelf.rows, list(tmp_path.iterdir())) == (4, [])


def test_groups_come_from_the_lowest_with_their_rows_in_order(on_disk):
    frames = pl.DataFrame({"n": [25, 101, 3, 21, 1, 100]}).iter_slices(2)
    assert [group["n"].to_list() for group in regrouped(frames, pl.col("n") // 10)] == [[3, 1], [25, 21], [101, 100]]


def test_unusable_temporary_folder_is_named(on_disk, tmp_path):
    tmp_path.rmdir()
    with pytest.raises(SpilloverError, match=f"{tmp_path.name}.*Set TMPDIR"):
        Shelf([pl.DataFrame({"n": [1]})])
