import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from spillover.errors import SpilloverError
from spillover.settings import load_settings
from spillover.store import Store, tables
from spillover.store.database import revise, revision


def test_migrations_give_todays_tables(data):
    with Store(load_settings()) as store, store.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_writers_that_start_at_once_lose_nothing(data):
    def write(_):
        with Store(load_settings()) as store, store.writing() as connection:
            revise(connection)
            return revision(connection)

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(write, range(4))) == [1, 2, 3, 4]


def test_store_is_readable_by_its_owner_alone(data):
    with Store(load_settings()):
        assert (data / "spillover.sqlite").stat().st_mode & 0o077 == 0


def test_store_from_a_newer_version_is_refused(data):
    with Store(load_settings()), closing(sqlite3.connect(data / "spillover.sqlite")) as database, database:
        database.execute("update alembic_version set version_num = '999'")
    with pytest.raises(SpilloverError, match="newer spillover"):
        Store(load_settings())


def test_file_that_is_no_database_is_left_alone(data):
    (data / "spillover.sqlite").write_text("my notes " * 100)
    with pytest.raises(SpilloverError, match="not a database"):
        Store(load_settings())
    assert (data / "spillover.sqlite").read_text() == "my notes " * 100
