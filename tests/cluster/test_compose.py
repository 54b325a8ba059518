"""No container runs here. Compose reads the file, and our own services are started from it as local processes."""

import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml

from spillover.ingest.simulation import EDGES
from tests.cluster.support import Service, stored
from tests.support import eventually

ROOT = Path(__file__).parents[2]
PASSWORDS = {name: f"{name} p@ss/word" for name in ("POSTGRES_PASSWORD", "SPILLOVER_PASSWORD", "GRAFANA_PASSWORD")}
PORTS = ("SPILLOVER_PORT", "SPILLOVER_WORKER_PORT")


def compose(variables, profile):
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose on PATH")
    command = ["docker-compose", "--env-file", os.devnull, "--profile", profile, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env={"PATH": os.environ["PATH"]} | variables, capture_output=True)


def services(profile):
    ended = compose(PASSWORDS, profile)
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)["services"]


@pytest.mark.parametrize("name", PASSWORDS)
def test_there_is_no_default_password(name):
    ended = compose(PASSWORDS | {name: ""}, "demo")
    assert ended.returncode != 0
    assert name.encode() in ended.stderr


def test_images_are_pinned_ports_are_on_loopback_and_mounts_exist():
    for name, service in services("*").items():
        assert "build" in service or re.search(r":v?\d+\.\d+", service["image"]), name
        assert "healthcheck" in service, name
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ())), name
        mounts = [mount for mount in service["volumes"] if mount["type"] == "bind"]
        assert all(mount["read_only"] and Path(mount["source"]).is_dir() for mount in mounts), name


def test_prometheus_scrapes_each_worker_and_collector_where_it_listens():
    jobs = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())["scrape_configs"]
    lookups = [lookup for job in jobs for lookup in job.get("dns_sd_configs", ())]
    ours = {name: one for name, one in services("*").items() if "build" in one and name not in ("serve", "simulation")}
    assert {name: str(lookup["port"]) for lookup in lookups for name in lookup["names"]} == {
        name: service["environment"]["SPILLOVER_WORKER_PORT"] for name, service in ours.items()
    }


def test_image_copies_only_what_is_there_and_not_ignored():
    lines = (ROOT / "deploy/Dockerfile").read_text().splitlines()
    copied = {name for line in lines if re.match("COPY [^-]", line) for name in line.split()[1:-1]}
    kept = {line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")}
    assert copied == kept
    assert [name for name in copied if not (ROOT / name).exists()] == []


def local(service):
    """Its environment, with only the addresses and the folder changed."""
    own = {name: os.environ[name] for name in ("SPILLOVER_DATA", "SPILLOVER_KAFKA", "SPILLOVER_DATABASE")}
    changes = own | dict.fromkeys(PORTS, "0") | {"SPILLOVER_HOST": "127.0.0.1"}
    assert changes.keys() <= service["environment"].keys()
    return os.environ | service["environment"] | changes


def test_demo_profile_runs_as_local_processes(kafka, postgres_url):
    shutil.copy(ROOT / "deploy/settings/spillover.toml", ".")
    ours = {name: service for name, service in services("demo").items() if "build" in service}
    environments, running = {name: local(service) for name, service in ours.items()}, {}

    def healthy(name):
        assert running[name].child.poll() is None, running[name].log.read_text()
        check = [sys.executable, *ours[name]["healthcheck"]["test"][2:]]
        taken = dict.fromkeys(PORTS, running[name].address.rpartition(":")[2])
        return subprocess.run(check, env=environments[name] | taken, capture_output=True).returncode == 0

    def scraped():
        """As Prometheus asks."""
        headers = {"Host": "serve:8750", "Authorization": f"Bearer {PASSWORDS['SPILLOVER_PASSWORD']}"}
        with urllib.request.urlopen(
            urllib.request.Request(running["serve"].address + "/metrics", None, headers)
        ) as got:
            return got.read().decode()

    with ExitStack() as stack:
        for name, service in ours.items():
            with patch.dict(os.environ, environments[name]):
                running[name] = stack.enter_context(Service(*service["command"]))
        eventually(lambda: running["windowing"].total("worker_messages_total") > 8000, 600)
        eventually(lambda: set(re.findall(r'edge_sign{source="(\w+)",target="(\w+)"', scraped())) >= set(EDGES), 300)
        assert "spillover_simulated 1" in scraped()
        eventually(lambda: "spillover_problems 0" in scraped())
        for name in ours:
            eventually(lambda name=name: healthy(name))
        for service in running.values():
            service.stop()
    logged = json.dumps([service.lines() for service in running.values()])
    assert not [text for text in (*PASSWORDS.values(), *stored()["text"].unique()) if len(text) > 12 and text in logged]
