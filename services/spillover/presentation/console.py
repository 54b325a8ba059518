"""The web application of a running system: the console, its JSON API, /metrics and /healthz."""

from collections.abc import Awaitable, Callable
from functools import partial
from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, Body, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from spillover.errors import SpilloverError
from spillover.presentation import page
from spillover.presentation.access import COOKIE, SESSION_SECONDS, Access
from spillover.presentation.api import as_json, described, incident_api, network_api
from spillover.presentation.desk import Desk
from spillover.presentation.names import Names
from spillover.presentation.pages import SCRIPTS, incident_pages, network_pages, shell
from spillover.presentation.snapshots import LiveView, Snapshots
from spillover.presentation.visit import Visit
from spillover.settings import Settings

__all__ = ["LiveView", "create_app"]

_OPEN = {"/healthz", "/readyz", "/api/session", *(f"/static/{name}" for name in SCRIPTS)}
"""All else needs the password, where there is one."""
_HEADERS = {
    "Content-Security-Policy": page.policy("'self'", "'self'") + "; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_app(view: LiveView, desk: Desk, settings: Settings) -> FastAPI:
    access = Access(settings)
    snapshots = Snapshots(view, settings.elections, access.root)
    app = FastAPI(
        title="spillover",
        version=version("spillover"),
        openapi_url="/api/openapi.json",
        # FastAPI's own documentation pages load their scripts from elsewhere.
        docs_url=None,
        redoc_url=None,
    )
    app.state.guarded = access.guarded
    app.middleware("http")(partial(_guard, access))
    app.add_exception_handler(SpilloverError, lambda _, error: as_json({"detail": str(error)}, 503))
    app.exception_handler(RequestValidationError)(_invalid)
    for routes in (incident_pages, network_pages, network_api, incident_api):
        app.include_router(routes(lambda: Visit(snapshots, desk)))
    app.include_router(_service(snapshots, access))
    return app


async def _guard(access: Access, request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    # A proxy may or may not strip the path of `public_url`. Routing takes both.
    request.scope["root_path"] = access.root
    try:
        access.check_request(request)
        request.state.admitted = access.admits(request)
    except HTTPException as refusal:
        response = as_json({"detail": refusal.detail}, refusal.status_code)
        response.headers.update(refusal.headers or {})
    else:
        is_open = request.scope["path"].removeprefix(access.root) in _OPEN
        response = await call_next(request) if request.state.admitted or is_open else _challenge(request, access)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _challenge(request: Request, access: Access) -> Response:
    """A browser signs in where it is, so a link from an alert still leads to its page."""
    if "text/html" in request.headers.get("accept", ""):
        response: Response = HTMLResponse(
            shell("sign_in", Names({}, access.root), title="Sign in", simulated=False), 401
        )
    else:
        response = as_json({"detail": "Send the password as a bearer token."}, 401)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _invalid(request: Request, error: RequestValidationError) -> Response:
    """Without the input, which may be a password."""
    return as_json({"detail": "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())}, 422)


def _service(snapshots: Snapshots, access: Access) -> APIRouter:
    router = APIRouter()

    @router.get("/static/{name}", include_in_schema=False)
    def script(name: str) -> Response:
        if name not in SCRIPTS:
            raise HTTPException(404)
        # Pages ask for it by its fingerprint.
        return Response(page.asset(name), media_type="text/javascript", headers={"Cache-Control": "max-age=31536000"})

    @router.get("/metrics")
    def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(snapshots), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @router.get("/healthz")
    def healthz(request: Request) -> Response:
        """200 while the process serves, since a restart mends few problems. With the password, the body names them."""
        return as_json(described(snapshots.health()) if request.state.admitted else {})

    @router.get("/readyz")
    def readyz() -> Response:
        """503 while the store does not answer."""
        return Response("ok") if snapshots.health().status else Response("The store does not answer.", 503)

    @router.post("/api/session", status_code=204)
    def sign_in(request: Request, response: Response, password: Annotated[str, Body(embed=True)]) -> None:
        """Sets a browser's session cookie."""
        value, path = access.session(request, password), access.root or "/"
        response.set_cookie(COOKIE, value, SESSION_SECONDS, path=path, secure=access.secure(request), httponly=True)

    @router.delete("/api/session", status_code=204)
    def sign_out(response: Response) -> None:
        """Removes it."""
        response.delete_cookie(COOKIE, path=access.root or "/")

    return router
