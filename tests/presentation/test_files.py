from pathlib import Path

import pytest

from spillover.errors import SpilloverError
from spillover.presentation.files import replacing, replacing_together


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


def write(path, text, then=None):
    with replacing(path) as temporary:
        temporary.write_text(text)
        if then:
            raise then


def write_together(folder, names, outdated=()):
    with replacing_together(folder, outdated) as new:
        for name in names:
            (new / name).write_text("new")


def test_file_is_replaced_only_on_success(tmp_path):
    path = tmp_path / "deep" / "a.csv"
    write(path, "first")
    with pytest.raises(KeyboardInterrupt):
        write(path, "second", then=KeyboardInterrupt)
    assert contents(path.parent) == {"a.csv": "first"}


def test_path_that_cannot_be_written_says_which_and_what_to_check(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(SpilloverError, match=r"a\.csv.*permissions"):
        write(tmp_path / "file" / "a.csv", "text")


@pytest.mark.parametrize("failing_move", range(5))
def test_interruption_at_any_move_restores_the_folder(tmp_path, monkeypatch, failing_move):
    before = {"a": "old", "gone": "old", "mine": "mine"}
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    moves, replace = iter(range(100)), Path.replace

    def interrupted(path, target):
        if next(moves) == failing_move:
            raise KeyboardInterrupt
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_together(tmp_path, "abc", outdated=["gone"])
    assert contents(tmp_path) == before


def test_folder_in_the_way_is_kept_with_what_it_holds(tmp_path):
    write(tmp_path / "b" / "notes", "mine")
    with pytest.raises(SpilloverError, match="is a folder"):
        write_together(tmp_path, "ab")
    assert [path.name for path in tmp_path.rglob("*")] == ["b", "notes"]
