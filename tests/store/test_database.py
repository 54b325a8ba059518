import os
import signal
from concurrent.futures import ThreadPoolExecutor
from threading import Timer

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from spillover.errors import SpilloverError
from spillover.settings import load_settings
from spillover.store import Store, tables
from spillover.store.database import UnavailableError, revise, revision


def test_migrations_give_todays_tables(database):
    with Store(load_settings()) as store, store.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_writers_that_start_at_once_lose_nothing(database):
    def write(_):
        with Store(load_settings()) as store, store.writing() as connection:
            revise(connection)
            return revision(connection)

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(write, range(4))) == [1, 2, 3, 4]


def test_store_is_readable_by_its_owner_alone(data):
    with Store(load_settings()):
        assert (data / "spillover.sqlite").stat().st_mode & 0o077 == 0


def test_store_from_a_newer_version_is_refused(database):
    with Store(load_settings()) as store, store.writing() as connection:
        connection.exec_driver_sql("update alembic_version set version_num = '999'")
    with pytest.raises(SpilloverError, match="newer spillover"):
        Store(load_settings())


def test_file_that_is_no_database_is_left_alone(data):
    (data / "spillover.sqlite").write_text("my notes " * 100)
    with pytest.raises(SpilloverError, match="not a database"):
        Store(load_settings())
    assert (data / "spillover.sqlite").read_text() == "my notes " * 100


def test_reader_keeps_its_view_while_another_writes(database):
    with Store(load_settings()) as store, store.reading() as view:
        assert revision(view) == 0
        with store.writing() as connection:
            revise(connection)
        assert revision(view) == 0


def test_job_has_one_holder_at_a_time(database):
    with Store(load_settings()) as one, Store(load_settings()) as other:
        with one.exclusive("job") as held, other.exclusive("job") as refused, other.exclusive("another") as free:
            assert (held.held(), refused, free.held()) == (True, None, True)
        with other.exclusive("job") as held:
            assert held.held()


def test_job_is_free_once_its_holder_has_left_however_slow_the_server(postgres_url):
    with Store(load_settings()) as one, Store(load_settings()) as other:
        with one.exclusive("job"), other.reading() as connection:
            backend = connection.exec_driver_sql(
                "SELECT pid FROM pg_locks JOIN pg_stat_activity USING (pid) "
                "WHERE locktype = 'advisory' AND datname = current_database()"
            ).scalar_one()
            os.kill(backend, signal.SIGSTOP)
            Timer(0.5, os.kill, (backend, signal.SIGCONT)).start()
        with other.exclusive("job") as held:
            assert held is not None


def test_store_outlives_a_restart_but_a_lock_does_not(postgres, postgres_url):
    with Store(load_settings()) as store, store.exclusive("job") as old:
        postgres.stop()
        with pytest.raises(UnavailableError), store.reading():
            pass
        postgres.start()
        with store.exclusive("job") as new:
            with pytest.raises(UnavailableError, match="lost its lock"), old.writing() as connection:
                revise(connection)
            with new.writing() as connection:
                revise(connection)
                assert revision(connection) == 1


@pytest.mark.parametrize("url", ["mysql://u:hunter22@127.0.0.1/db", "hunter22", "sqlite://"])
def test_unusable_url_is_explained_without_being_quoted(data, url):
    with pytest.raises(SpilloverError, match="Write it like") as refusal:
        Store(load_settings(database=url))
    assert "hunter22" not in str(refusal.value)


def test_failure_to_connect_names_the_store_but_not_its_password(postgres_url):
    with pytest.raises(UnavailableError, match="does not exist") as refusal:
        Store(load_settings(database=postgres_url.replace("@", ":hunter22@") + "_missing"))
    assert "hunter22" not in str(refusal.value)
