import io
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient
from msgspec.structs import replace

from spillover.alerting.hits import Subject
from spillover.alerting.incidents import Episode
from spillover.alerting.news import news
from spillover.frames import SCORED
from spillover.ingest.pseudonyms import pseudonyms
from spillover.records import Alert, Channel, Coverage, Mute, Network, Triage
from spillover.runtime.alerts import AlertState
from spillover.runtime.desk import console
from spillover.runtime.forgetting import retain
from spillover.settings import Settings
from spillover.store import Store, documents, tables
from spillover.store import messages as stored
from spillover.windowing.rule import windows
from tests.presentation.made import View, analysis_of, at, chatter, edge, relay
from tests.presentation.served import alert
from tests.support import spillover

DOOMED = "doomed_channel"


class Site:
    """A store in which `DOOMED` wrote messages 0 to 39, and author 777 messages 45 and 85 of two other channels."""

    def __init__(self, store):
        self.store, number = store, pl.col("id").cast(int)
        author = pseudonyms(Settings())("telegram", "777")
        self.messages = (
            chatter([DOOMED, "beta", "gamma"])
            .select(SCORED.names())
            .with_columns(
                author=pl.when(number.is_in([45, 85])).then(pl.lit(author)),
                origin=pl.when(number == 50).then(pl.lit(DOOMED)),
                model=pl.lit("supplied"),
            )
        )
        leads = [edge(DOOMED, "beta", (3, 46)), edge("gamma", "beta", (85, 47))]
        self.analysis = analysis_of(self.messages, leads, relays=(relay(DOOMED, "beta"),))
        self.own = alert(4000, DOOMED, evidence=((DOOMED, "3"),))
        self.edge = alert(4010, "gamma", kind="edge", others=(DOOMED,), reason=f"Into {DOOMED}.", evidence=())
        cited = ((DOOMED, "3"), ("beta", "45"), ("beta", "46"))
        self.wide = alert(4020, "test", scope="platform", others=(DOOMED, "beta"), evidence=cited)
        self.write()
        self.derive()
        self.client = TestClient(console(View(self.analysis), store, Settings()), base_url="http://localhost")

    def write(self):
        with self.store.writing() as connection:
            stored.write(connection, self.messages)

    def derive(self):
        network, alerts = self.analysis.network, (self.own, self.edge, self.wide)
        subjects = [
            Subject(each.kind, each.scope, each.channel, "toxicity", *each.others[: each.kind == "edge"])
            for each in alerts
        ]
        episodes = tuple(
            Episode(subject=subject, alert=each, last=each.start, calm=timedelta(hours=1), strength=1)
            for subject, each in zip(subjects, alerts, strict=True)
        )
        memory = news(network, None, {})[1]
        state = AlertState(
            reached=at(0), constructs=None, constructs_from=None, episodes=episodes, networks=memory, told={}
        )
        records = [
            *((network, name) for name in ("", "2024-06-03")),
            *((each, each.id) for each in alerts),
            (state, ""),
            (Triage(incident=self.own.id, acknowledged=at(4001)), self.own.id),
            (Channel(platform="test", channel=DOOMED, label="Doomed Label"), DOOMED),
            (Coverage(platform="test", channel=DOOMED, periods=()), DOOMED),
            (Mute(channel=DOOMED, until=at(9000)), DOOMED),
        ]
        with self.store.writing() as connection:
            for record, name in records:
                documents.put(connection, record, name)

    def read(self, query, *arguments):
        with self.store.reading() as connection:
            return query(connection, *arguments)

    def ids(self):
        return {int(id) for id in self.read(stored.read)["id"]}

    def tables_naming(self, text):
        with self.store.reading() as connection:
            rows = {name: connection.execute(sa.select(table)).all() for name, table in tables.metadata.tables.items()}
        return {name for name, found in rows.items() if text in "".join(str(value) for row in found for value in row)}

    def shown(self):
        paths = ["/", "/incidents", "/network", "/channels", "/channel?id=beta", "/channel?id=beta&order=toxic"]
        paths += [f"/incidents/{self.wide.id}", "/edge?source=gamma&target=beta", "/api/network", "/metrics"]
        return "".join(self.client.get(path).raise_for_status().text for path in paths)


@pytest.fixture
def site(data):
    with Store(Settings()) as store:
        yield Site(store)


def files(data):
    return b"".join(path.read_bytes() for path in data.glob("spillover.sqlite*") if not path.name.endswith("-shm"))


def test_channel_is_gone_from_the_store_and_the_running_console(database, site):
    assert DOOMED in site.shown()
    assert "erased: 40" in spillover("forget", "--channel", DOOMED, "--yes")
    assert site.tables_naming(DOOMED) <= {"erased", "outdated_windows"}
    site.write()
    assert site.ids() == set(range(40, 120))
    assert DOOMED not in site.shown()
    assert [each.source for each in site.read(documents.get, Network, "2024-06-03").leads] == ["gamma"]
    kept = replace(site.wide, others=("beta",), evidence=(("beta", "45"), ("beta", "46")))
    assert (site.read(documents.every, Alert), site.read(documents.every, Triage)) == ([kept], [])


def test_author_is_gone_from_every_channel_and_from_the_evidence(database, site):
    assert "text 85 of gamma" in site.shown()
    spillover("forget", "--author", "777", "--platform", "Telegram", "--yes")
    site.write()
    assert site.ids() == set(range(120)) - {45, 85}
    assert not [text for text in ("text 85 of", "text 45 of") if text in site.shown()]
    assert [len(each.evidence) for each in site.read(documents.get, Network).leads] == [1, 0]
    assert site.read(documents.get, Alert, site.wide.id).evidence == ((DOOMED, "3"), ("beta", "46"))


def test_pseudonym_or_one_message_erases_no_more(site):
    spillover("forget", "--channel", "beta", "--message", "41", "--yes")
    spillover("forget", "--pseudonym", site.messages["author"].drop_nulls()[0], "--yes")
    assert site.ids() == set(range(120)) - {41, 45, 85}


def test_no_byte_of_the_text_or_label_stays_in_the_files(data):
    with Store(Settings()) as store:
        Site(store)
    traces = [f"of {DOOMED}".encode(), b"Doomed Label"]
    assert all(trace in files(data) for trace in traces)
    # While another connection is open, closing does not empty the log.
    with Store(Settings()) as store:
        Site(store)
        spillover("forget", "--channel", DOOMED, "--yes")
        assert not [trace for trace in traces if trace in files(data)]
    assert b"text 41 of beta" in files(data)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "Name one thing"),
        (["--message", "41"], "Name one thing"),
        (["--author", "777"], "Name one thing"),
        (["--channel", "beta", "--pseudonym", "abc"], "Name one thing"),
        (["--channel", "beta", "--message", ""], "is empty"),
        (["--channel", "Doomed Label"], f"Pass the id: {DOOMED}"),
    ],
)
def test_unclear_request_erases_nothing(site, options, words):
    assert words in spillover("forget", *options, "--yes", code=1)
    assert (len(site.ids()), site.tables_naming("Doomed Label")) == (120, {"documents"})


def test_author_is_not_looked_for_under_a_new_key(site, data):
    (data / "pseudonym.key").unlink()
    assert "pseudonym is unknown" in spillover("forget", "--author", "777", "--platform", "telegram", "--yes", code=1)


@pytest.mark.parametrize(("answer", "code", "left"), [("", 1, 120), ("n\n", 1, 120), ("y\n", 0, 80)])
def test_it_asks_first(site, monkeypatch, answer, code, left):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    assert "match: 40" in spillover("forget", "--channel", DOOMED, code=code)
    assert len(site.ids()) == left


def test_estimate_that_was_under_way_does_not_bring_a_channel_back(site):
    spillover("forget", "--channel", DOOMED, "--yes")
    site.derive()
    retain(site.store, Settings(), at(4320))
    assert "documents" not in site.tables_naming(DOOMED)


def test_retention_drops_old_text_and_keeps_the_series(database, site):
    before = site.read(stored.read)
    assert retain(site.store, Settings(), datetime(2100, 1, 1, tzinfo=UTC)) == 0
    old = pl.col("time") < at(2880)
    assert retain(site.store, Settings(retention_days=1), at(4330)) == len(before.filter(old))
    after = site.read(stored.read)
    assert after.equals(before.with_columns(text=pl.when(~old).then("text")))
    assert windows(after, at(0), at(4320), "toxicity").equals(windows(before, at(0), at(4320), "toxicity"))
    assert "text 45 of beta" not in site.shown()
