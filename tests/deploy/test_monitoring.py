"""The shipped files, in real Prometheus and Alertmanager, against the demo. Only addresses and intervals change."""

import json
import time
from contextlib import ExitStack
from datetime import UTC, date, datetime
from types import SimpleNamespace

import pytest
import yaml
from prometheus_client import generate_latest

from spillover.ingest.simulation import EDGES
from spillover.presentation import metrics
from spillover.presentation.health import Health
from spillover.records import CollectorHealth, Status
from spillover.runtime.cluster.probes import Probes
from spillover.settings import Election
from tests.deploy.programs import DEPLOY, ask, daemon, program, web_server
from tests.support import Process, eventually

PASSWORD = "a password for the test"
MIDDLE_CHANNEL = "sim_harbour_chat"
"""It has an edge in and an edge out."""


def what_the_demo_lacks():
    """A worker, a collector and an election under way, through the product's own exporters."""
    now, probes = datetime(2024, 11, 5, 12, tzinfo=UTC), Probes("scoring")
    collector = CollectorHealth(platform="x", reported=now, succeeded=now, watched=2, read_today=10, daily_cap=100)
    status = Status(now=now, simulated=True, messages=0, unscored={}, latest_message=None, collectors=(collector,))
    health = Health(status, None, [Election(name="General", start=date(2024, 11, 5), end=date(2024, 11, 6))])
    wanted = [metric for metric in metrics.SYSTEM if metric.name.startswith(("spillover_coll", "spillover_elec"))]
    probes.lag.labels("scoring", "live").set(1)
    probes.dead_letters.labels("scoring")

    def answer(request):
        probes.messages.labels("scoring", "live").inc()
        probes.latency.labels("scoring", "live").observe(0.3)
        rest = generate_latest(SimpleNamespace(collect=lambda: metrics.families(wanted, health)))
        return 200, probes.answer("/metrics")[1] + rest

    return answer


def alertmanager_file(folder, webhook):
    config = yaml.safe_load((DEPLOY / "alertmanager/alertmanager.yml").read_text())
    config["receivers"][0]["webhook_configs"] = [{"url": f"http://{webhook}/"}]
    config["route"]["routes"][0] |= {"group_wait": "0s", "group_interval": "1s"}
    (path := folder / "alertmanager.yml").write_text(json.dumps(config))
    return path


def prometheus_file(folder, alertmanager, serve, worker):
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    config["global"] |= {"scrape_interval": "2s", "evaluation_interval": "2s"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / pattern) for pattern in config["rule_files"]]
    config["alerting"]["alertmanagers"][0]["static_configs"] = [{"targets": [alertmanager]}]
    (folder / "password").write_text(PASSWORD)
    job = next(job for job in config["scrape_configs"] if job["job_name"] == "serve")
    job["authorization"]["credentials_file"] = str(folder / "password")
    config["scrape_configs"] = [
        job | {"static_configs": [{"targets": [serve]}]},
        {"job_name": "scoring", "static_configs": [{"targets": [worker]}]},
    ]
    (path := folder / "prometheus.yml").write_text(json.dumps(config))
    return path


@pytest.fixture(scope="module")
def stack(tmp_path_factory, models):
    prometheus, alertmanager = program("prometheus"), program("prometheus-alertmanager", "alertmanager")
    folder, received = tmp_path_factory.mktemp("monitoring"), []
    (folder / "models").symlink_to(models)

    def receive(body):
        received.extend(json.loads(body)["alerts"])
        return 200, b""

    with ExitStack() as running, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPILLOVER_DATA", str(folder))
        patch.setenv("SPILLOVER_PASSWORD", PASSWORD)
        patch.chdir(folder)
        start = running.enter_context
        config = alertmanager_file(folder, start(web_server(receive)))
        flags = (f"--config.file={config}", f"--storage.path={folder / 'pages'}", "--cluster.listen-address=")
        pager, worker = start(daemon(alertmanager, folder, *flags)), start(web_server(what_the_demo_lacks()))
        demo = start(Process("demo", "--port", 0, "--no-browser", "--speed", 480, log=folder / "demo.log"))
        eventually(lambda: "http://" in demo.log.read_text() or demo.child.poll() is not None, 600)
        config = prometheus_file(folder, pager, demo.address.removeprefix("http://"), worker)
        flags = (f"--config.file={config}", f"--storage.tsdb.path={folder / 'series'}")
        yield SimpleNamespace(
            prometheus=start(daemon(prometheus, folder, *flags)), received=received, began=time.time()
        )


def queries(board):
    yield from (annotation["expr"] for annotation in board["annotations"]["list"])
    for panel in board["panels"]:
        for target in panel["targets"]:
            yield target["expr"].replace("$channel", MIDDLE_CHANNEL).replace("$__rate_interval", "1m")


def test_planted_surge_reaches_the_webhook_and_the_backfilled_one_does_not(stack):
    def surges():
        wanted = {"kind": "surge", "scope": "channel", "channel": "sim_commuters", "signal": "toxicity"}
        return [alert for alert in stack.received if wanted.items() <= alert["labels"].items()]

    first = eventually(surges, 300)[0]
    incident = first["labels"]["incident"]
    assert first["annotations"]["console"] == f"http://localhost:8750/incidents/{incident}"
    # An id begins with the simulated time, and the demo's present began at the wall clock's.
    assert datetime.strptime(incident[:13] + "Z", "%Y%m%dT%H%M%z").timestamp() > stack.began


def test_every_dashboard_query_has_data(stack):
    boards = [json.loads(path.read_text("utf-8")) for path in DEPLOY.glob("grafana/dashboards/*.json")]
    empty, deadline = {query for board in boards for query in queries(board)}, time.monotonic() + 300

    def has_data(query):
        found = ask(stack.prometheus, "query_range", query=query, start=stack.began, end=time.time(), step=2)
        return any(value != "NaN" for series in found["result"] for _, value in series["values"])

    def waiting():
        empty.difference_update(list(filter(has_data, empty)))
        return empty and time.monotonic() < deadline

    eventually(lambda: not waiting(), 400)
    assert len(boards) == 5
    assert empty == set()


def test_node_graph_has_a_node_for_both_ends_of_every_planted_edge(stack):
    board = json.loads((DEPLOY / "grafana/dashboards/network.json").read_text("utf-8"))
    (targets,) = (panel["targets"] for panel in board["panels"] if panel["type"] == "nodeGraph")

    def frames():
        now = time.time()
        found = {each["refId"]: ask(stack.prometheus, "query", query=each["expr"], time=now) for each in targets}
        found = {name: [row["metric"] for row in found[name]["result"]] for name in found}
        pairs = {(edge["source"], edge["target"]) for edge in found["edges"]}
        return pairs >= set(EDGES) and (found, pairs)

    found, pairs = eventually(frames, 300)
    assert len({edge["id"] for edge in found["edges"]}) == len(pairs)
    assert sorted(node["id"] for node in found["nodes"]) == sorted({end for pair in pairs for end in pair})
    assert all(node["title"] for node in found["nodes"])
