"""Real processes, a broker and PostgreSQL, through one stream during which each of them fails."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import timedelta
from itertools import cycle

import polars as pl
import pytest

from spillover.frames import Delivery
from spillover.records import Deletion
from spillover.runtime.cluster.broker import Broker, BrokerError
from spillover.settings import load_settings
from spillover.store import Store
from spillover.windowing.rule import bin_start
from tests.cluster import mock_kafka as mock
from tests.cluster.support import Service, as_messages, down, folded, read_topic, stored, windows_of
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
    """As a collector does, sending again whatever was not confirmed. Until told to hurry, slowly and without end."""

    def send(number):
        for _ in range(10):
            with suppress(BrokerError):
                return broker.deliver(deliveries[number], backfill=number % 3 == 0)
        raise AssertionError("the broker never came back")

    with Broker(load_settings()) as broker:
        for number in range(len(deliveries) - 10):
            hurry.wait(0.25)
            send(number)
        # Only the first are repeated, so that the loss of any other still shows.
        for number in cycle(range(4)):
            if hurry.wait(0.25):
                break
            send(number)
        for number in range(-10, 0):
            send(number)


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
    with down(broker):
        worker.wait_ready(False)
    worker.wait_ready()


def wait_stored(messages):
    expected = messages.select("channel", "id", "time", "toxicity")
    eventually(lambda: sorted(stored().select(expected.columns).rows()) == sorted(expected.rows()), 300)


def test_cluster_agrees_with_analyze_whatever_fails(shared_kafka, postgres, postgres_url):
    messages = scored_stream()
    last = bin_start(messages["time"].max())
    earlier = messages.filter(pl.col("time") < last)
    messages.write_csv("all.csv")
    spillover("analyze", "all.csv", "--out", "batch")
    hurry = threading.Event()
    with ThreadPoolExecutor(1) as pool, ExitStack() as stack:
        stack.callback(hurry.set)

        def start(*arguments):
            return stack.enter_context(Service(*arguments))

        scoring, windowing = start("worker", "scoring"), start("worker", "windowing")
        fed = pool.submit(feed, unruly(earlier), hurry)
        working(scoring, windowing)
        scoring, windowing = kill_each(start, scoring, windowing)
        join_and_leave(start)
        # A service that finds Kafka or the database down when it starts gives up.
        assert all(worker.address for worker in (scoring, windowing))
        if shared_kafka:
            break_broker(shared_kafka, scoring)
        first = start("worker", "estimator")
        eventually(lambda: first.total("worker_leader"))
        second, serve = start("worker", "estimator").wait_ready(), start("serve", "--port=0")
        assert second.total("worker_leader") == 0
        first.kill()
        eventually(lambda: second.total("worker_leader"))
        assert serve.address
        with down(postgres):
            windowing.wait_ready(False)
        hurry.set()
        fed.result()
        wait_stored(earlier)
        # A new bin is estimated at once, where a late message would wait for the estimator's rest.
        with Broker(load_settings()) as broker:
            broker.deliver(Delivery(as_messages(messages.slice(len(earlier)))))
        wait_stored(messages)
        wanted = windows_of("batch")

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
    spillover("export", "--out", "live")
    exported = pl.read_parquet("live/messages.parquet")
    assert exported["edited"].count() == 40
    exported.with_columns(exported["edited"].clear(len(exported))).write_parquet("live/messages.parquet")
    assert_same_results("batch", "live")
