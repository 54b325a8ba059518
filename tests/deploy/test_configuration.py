import json
import re
import subprocess

import yaml

from spillover.presentation import metrics
from spillover.runtime.cluster.probes import Probes
from tests.deploy.programs import DEPLOY, ROOT, program
from tools.dashboards import FOLDER, dashboards

RULE_FILES = sorted(DEPLOY.glob("prometheus/rules/*.yml"))
RULES = [rule for path in RULE_FILES for group in yaml.safe_load(path.read_text())["groups"] for rule in group["rules"]]
RULE_TESTS = sorted(DEPLOY.glob("prometheus/tests/*.yml"))


def passes(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_rules_fire_when_their_promtool_tests_say():
    passes(program("promtool"), "test", "rules", *RULE_TESTS)


def test_prometheus_and_alertmanager_accept_their_files():
    passes(program("promtool"), "check", "config", "--syntax-only", DEPLOY / "prometheus/prometheus.yml")
    passes(program("amtool"), "check-config", DEPLOY / "alertmanager/alertmanager.yml")


def test_every_rule_is_seen_both_firing_and_quiet():
    cases = (case for path in RULE_TESTS for case in yaml.safe_load(path.read_text())["tests"])
    seen = {(check["alertname"], bool(check["exp_alerts"])) for case in cases for check in case["alert_rule_test"]}
    assert seen == {(rule["alert"], firing) for rule in RULES for firing in (True, False)}


def test_every_rule_links_to_its_own_runbook_entry():
    headings = re.findall(r"^## (Spillover\w+)$", (ROOT / "docs/runbook.md").read_text("utf-8"), re.MULTILINE)
    assert {rule["alert"]: rule["annotations"]["runbook"] for rule in RULES} == {
        heading: f"docs/runbook.md#{heading.lower()}" for heading in headings
    }


def test_rules_name_only_metrics_that_exist():
    exported = {metric.name for metric in (*metrics.SYSTEM, *metrics.NETWORK, *metrics.RECENT)}
    exported |= {family.name for family in Probes("scoring").registry.collect()}
    used = {name for rule in RULES for name in re.findall(r"spillover_\w+", rule["expr"])}
    assert {name for name in used if not {name, re.sub("_(total|sum|count)$", "", name)} & exported} == set()


def test_dashboards_match_the_code():
    assert {path: path.read_text("utf-8") for path in FOLDER.iterdir()} == dashboards(), "run `make generated`"


def test_every_dashboard_marks_elections_and_links_to_the_console():
    for board in map(json.loads, dashboards().values()):
        assert any("spillover_election_active" in each["expr"] for each in board["annotations"]["list"])
        assert any(link.get("url", "").startswith("${console") for link in board["links"])
