"""The web application of a running system: the live page, /metrics, /healthz and the JSON API."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse
from markupsafe import Markup
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from spillover.presentation import page
from spillover.presentation.api import api, as_json, described
from spillover.presentation.sections import contents
from spillover.presentation.snapshots import SECTIONS, LiveView, Snapshots

__all__ = ["LiveView", "create_app"]

_LOOPBACK = ["localhost", "127.0.0.1", "[::1]"]
_SCRIPTS = ("plotly.js", "page.js", "live.js")
_HEADERS = {
    "Content-Security-Policy": page.policy("'self'", "'self'") + "; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def create_app(view: LiveView) -> FastAPI:
    """It answers only to loopback names, so that a web page elsewhere cannot reach it by rebinding its own."""
    snapshots = Snapshots(view)
    # FastAPI's own documentation pages load their scripts from elsewhere.
    app = FastAPI(
        title="spillover", version=version("spillover"), openapi_url="/api/openapi.json", docs_url=None, redoc_url=None
    )
    app.middleware("http")(_with_headers)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=_LOOPBACK)
    app.include_router(api(snapshots))

    @app.get("/", include_in_schema=False)
    def live_page() -> HTMLResponse:
        return HTMLResponse(_live_page(_update(snapshots)))

    @app.get("/api/page", include_in_schema=False)
    def page_update(have: str | None = None, paused: bool = False) -> Response:
        return as_json(_update(snapshots, have, paused))

    @app.get("/static/{name}", include_in_schema=False)
    def script(name: str) -> Response:
        if name not in _SCRIPTS:
            raise HTTPException(404)
        return Response(page.asset(name), media_type="text/javascript")

    @app.get("/metrics")
    def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(snapshots), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/healthz")
    def healthz() -> Response:
        """200 while the process serves, since a restart mends few problems. The body names them."""
        return as_json(described(snapshots.health()))

    return app


async def _with_headers(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await call_next(request)
    response.headers.update(_HEADERS)
    return response


def _update(snapshots: Snapshots, have: str | None = None, paused: bool = False) -> dict[str, Any]:
    """The parts of the page that change. `sections` is None if the reader has this version, or wants none."""
    health = snapshots.health()
    with snapshots.latest() as snapshot:
        latest = snapshot.version if snapshot else ""
        sections = None if paused or have == latest else snapshot.html if snapshot else ""
    return {
        "state": health.state,
        "simulated": health.simulated,
        "status": str(page.render("status.html", health=health, status=health.status)),
        "version": latest,
        "sections": None if sections is None else str(sections),
    }


def _live_page(update: dict[str, Any]) -> str:
    return page.render(
        "live.html",
        title="Live toxicity network",
        simulated=update["simulated"],
        update=update | {name: Markup(update[name]) for name in ("status", "sections")},
        contents=contents(SECTIONS),
        style=Markup(page.asset("page.css")),
        scripts=_SCRIPTS,
    )
