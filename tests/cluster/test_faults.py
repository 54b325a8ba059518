"""Real processes, a broker and PostgreSQL, through one stream during which each of them fails."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta

import polars as pl
import pytest

from spillover.frames import Delivery
from spillover.records import Deletion
from spillover.runtime.cluster.broker import Broker, BrokerError
from spillover.settings import load_settings
from spillover.store import Store
from tests.cluster import mock_kafka as mock
from tests.cluster.support import Service, as_messages, folded, read_topic, stored
from tests.support import PLANTED, START, assert_same_results, eventually, scored_stream, spillover


def unruly(messages):
    """Deliveries that add up to these messages: out of order, some twice, with earlier versions and deleted ones."""
    final = as_messages(messages).sample(fraction=1, shuffle=True, seed=1)
    drafts = final.head(40).with_columns(pl.col("time") + timedelta(hours=3), toxicity=0.99)
    doomed = final.tail(40).with_columns(id=pl.col("id") + "-doomed", toxicity=0.99)
    everything = pl.concat([final, drafts, doomed, final.slice(100, 200)])
    edited = pl.when(pl.int_range(pl.len()) < len(drafts)).then(START)
    shuffled = everything.with_columns(edited=edited).sample(fraction=1, shuffle=True, seed=2)
    deliveries = [Delivery(part) for part in shuffled.iter_slices(20)]
    for number, key in enumerate(doomed.select("platform", "channel", "id").rows(named=True)):
        deliveries.insert(number * 8, Delivery(deletions=[Deletion(**key)]))
    return deliveries


def feed(deliveries, hurry):
    """As a collector does, sending again whatever was not confirmed. Slowly, until told to hurry."""
    with Broker(load_settings()) as broker:
        for number, delivery in enumerate(deliveries):
            hurry.wait(0.5 if number < len(deliveries) - 10 else 900)
            for _ in range(10):
                try:
                    broker.deliver(delivery, backfill=number % 3 == 0)
                    break
                except BrokerError:
                    continue


def working(*workers):
    """Waits until each has done more than it had."""
    before = [worker.total("worker_messages_total") for worker in workers]
    for worker, done in zip(workers, before, strict=True):
        eventually(lambda worker=worker, done=done: worker.total("worker_messages_total") > done, 300)


def kill_each(start, scoring, windowing):
    with Store(load_settings()) as store, store.writing():
        # The windowing worker now holds records that it cannot store.
        working(scoring)
        eventually(lambda: windowing.total("worker_lag_records"))
        scoring.kill()
        windowing.kill()
    return start("worker", "scoring"), start("worker", "windowing")


def join_and_leave(start):
    helpers = start("worker", "scoring"), start("worker", "windowing")
    working(*helpers)
    helpers[0].stop()
    helpers[1].kill()


def break_broker(broker, worker):
    broker.fail(mock.PRODUCE, mock.NOT_LEADER, mock.DISCONNECT, mock.NOT_ENOUGH_REPLICAS, mock.TIMED_OUT)
    broker.fail(mock.FETCH, mock.NOT_LEADER, mock.DISCONNECT)
    broker.fail(mock.OFFSET_COMMIT, mock.NOT_COORDINATOR, mock.DISCONNECT)
    working(worker)
    broker.stop()
    eventually(lambda: not worker.ready())
    broker.start()


def restart_database(postgres, worker):
    postgres.stop()
    try:
        eventually(lambda: not worker.ready())
    finally:
        postgres.start()


def test_cluster_agrees_with_analyze_whatever_fails(kafka, postgres, postgres_url):
    messages = scored_stream()
    messages.write_csv("all.csv")
    spillover("analyze", "all.csv", "--out", "batch")
    hurry = threading.Event()
    with ThreadPoolExecutor(1) as pool, ExitStack() as stack:
        stack.callback(hurry.set)

        def start(*arguments):
            return stack.enter_context(Service(*arguments))

        scoring, windowing = start("worker", "scoring"), start("worker", "windowing")
        fed = pool.submit(feed, unruly(messages), hurry)
        working(scoring, windowing)
        scoring, windowing = kill_each(start, scoring, windowing)
        join_and_leave(start)
        if kafka:
            break_broker(kafka, scoring)
        first = start("worker", "estimator")
        eventually(lambda: first.total("worker_leader"))
        second, serve = start("worker", "estimator").wait_ready(), start("serve", "--port=0")
        assert second.total("worker_leader") == 0
        first.kill()
        eventually(lambda: second.total("worker_leader"))
        assert serve.address
        restart_database(postgres, windowing)
        hurry.set()
        fed.result()

        expected = as_messages(messages).select("channel", "id", "time", "toxicity")
        eventually(lambda: sorted(stored().select(expected.columns).rows()) == sorted(expected.rows()))
        batch = pl.read_parquet("batch/windows.parquet").select("channel", "start", "toxicity", "count")
        wanted = {(channel, start): (value, count) for channel, start, value, count in batch.rows()}

        last = batch["start"].max()

        def sent():
            known = folded(record.value for record in read_topic("windows"))
            return {key: window for key, window in known.items() if key[1] <= last}

        eventually(lambda: sent() == wanted)
        strengths = pytest.approx(sorted(pl.read_csv("batch/edges.csv")["strength"]))
        eventually(lambda: sorted(one.value for one in serve.samples("spillover_edge_strength")) == strengths)
        assert serve.edges() == PLANTED
        assert read_topic("dead-letters") == []
        for service in scoring, windowing, second, serve:
            service.stop()
            assert service.lines()[-1]["message"] == "Stopped"
    spillover("export", "--out", "live")
    exported = pl.read_parquet("live/messages.parquet")
    assert exported["edited"].count() == 40
    exported.with_columns(exported["edited"].clear(len(exported))).write_parquet("live/messages.parquet")
    assert_same_results("batch", "live")
