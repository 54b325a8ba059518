import re

import pytest
from fastapi import HTTPException, Request

from spillover.errors import SpilloverError
from spillover.presentation.access import COOKIE, Access, check_listening
from spillover.settings import Settings
from tests.presentation.served import alert, labelled

PASSWORD = "correct hörse battery"
BEARER = {"Authorization": f"Bearer {PASSWORD}".encode()}


@pytest.fixture
def guarded(start):
    return start(labelled(), password=PASSWORD)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.7", "console.example", "localhost.example"])
def test_only_loopback_is_listened_on_without_a_password(host):
    with pytest.raises(SpilloverError, match="SPILLOVER_PASSWORD"):
        check_listening(Settings(host=host))
    check_listening(Settings(host=host, password=PASSWORD))
    for loopback in ("127.0.0.1", "::1", "localhost"):
        check_listening(Settings(host=loopback))


@pytest.mark.parametrize(
    ("host", "code"),
    [
        *((host, 200) for host in ("localhost:8750", "127.0.0.1", "[::1]:1", "Serve:80", "ops.example")),
        *((host, 400) for host in ("example.org", "localhost.example", "127.0.0.1.example", "")),
    ],
)
def test_only_known_names_are_answered(start, host, code):
    client = start(hostnames=["serve"], public_url="https://ops.example").client
    paths = ["/", "/metrics", "/healthz", "/api/status", "/api/openapi.json"]
    assert {client.get(path, headers={"Host": host}).status_code for path in paths} == {code}


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({}, 204),
        ({"Origin": "http://localhost", "Sec-Fetch-Site": "same-origin"}, 204),
        ({"Origin": "https://ops.example"}, 204),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_another_site_cannot_act(start, headers, code):
    system = start(public_url="https://ops.example")
    assert system.client.put("/api/mutes", json={"channel": "a", "hours": 1}, headers=headers).status_code == code
    assert bool(system.json("/mutes")["mutes"]) == (code == 204)


def test_password_covers_every_route_but_the_probes(guarded):
    id = guarded.raise_(alert(4000)).id
    described = guarded.client.get("/api/openapi.json", headers=BEARER).json()["paths"]
    routes = [(method, path.format(id=id)) for path, methods in described.items() for method in methods]
    routes += [("get", path) for path in ("/", "/network", f"/alerts/{id}", "/api/openapi.json", "/static/../metrics")]
    assert ("get", "/metrics") in routes
    answered = {path for method, path in routes if guarded.client.request(method, path).status_code != 401}
    assert answered == {"/healthz", "/readyz", "/api/session"}
    assert guarded.client.get("/healthz").json() == {}
    assert "spillover_edge_" in guarded.client.get("/metrics", headers=BEARER).text
    page = guarded.client.get(f"/incidents/{id}", headers={"Accept": "text/html"})
    assert (page.status_code, 'type="password"' in page.text, "Alpha" in page.text) == (401, True, False)


def test_browser_signs_in_and_out(guarded):
    client = guarded.client
    assert client.post("/api/session", json={"password": "wrong"}).status_code == 401
    cookie = client.post("/api/session", json={"password": PASSWORD}).headers["set-cookie"]
    assert re.search("HttpOnly.*SameSite=lax", cookie)
    assert client.get("/api/status").status_code == 200
    client.delete("/api/session")
    assert client.get("/api/status").status_code == 401
    assert client.post("/api/session", json={"password": "a" * 70_000}).status_code == 413


def request(cookie="", client="127.0.0.1"):
    return Request({"type": "http", "headers": [(b"cookie", f"{COOKIE}={cookie}".encode())], "client": (client, 1)})


def test_session_ends_after_a_day_or_with_the_password_and_cannot_be_altered():
    now = [1000]
    access = Access(Settings(password=PASSWORD), lambda: now[0])
    cookie = access.session(request(), PASSWORD)
    assert Access(Settings(password=PASSWORD), lambda: 2000).admits(request(cookie))
    assert not Access(Settings(password="another password"), lambda: 2000).admits(request(cookie))
    assert not [bad for bad in (f"9{cookie}", cookie[:-1], "", ".", "é.é") if access.admits(request(bad))]
    now[0] += 86_400
    assert not access.admits(request(cookie))


def test_guessing_shuts_out_only_the_guesser_and_only_for_a_minute():
    now = [0]
    access = Access(Settings(password=PASSWORD), lambda: now[0])
    for _ in range(10):
        with pytest.raises(HTTPException, match="401"):
            access.session(request(), "wrong")
    with pytest.raises(HTTPException, match="429"):
        access.session(request(), PASSWORD)
    assert access.session(request(client="127.0.0.2"), PASSWORD)
    now[0] += 61
    assert access.session(request(), PASSWORD)


def test_console_can_live_under_a_proxys_path(start):
    system = start(labelled(), public_url="https://ops.example/spillover/", password=PASSWORD)
    for path in ("/network", "/spillover/network"):
        assert system.client.get(path).status_code == 401
        links = re.findall('(?:href|src|action)="(/[^"]*)"', system.client.get(path, headers=BEARER).text)
        assert {link.split("/")[1] for link in links} == {"spillover"}
