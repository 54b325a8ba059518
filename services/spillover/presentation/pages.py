"""The console's pages. Each is also served as JSON to its own script, which keeps it current."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup
from pydantic import AwareDatetime

from spillover.errors import SpilloverError
from spillover.presentation import page, profiles, wording
from spillover.presentation.api import Day, Days, Order, as_json
from spillover.presentation.incidents import alert_case, incident_case, incidents, involved, subjects, title
from spillover.presentation.names import Names
from spillover.presentation.sections import TOOLS
from spillover.presentation.visit import Visit

SCRIPTS = ("plotly.js", "page.js", "live.js", "forms.js")
_PLACES = {"/": "Now", **{f"/{name.lower()}": name for name in ("Incidents", "Network", "Channels", "Constructs")}}
_TOOLS = TOOLS | {"title": title, "involved": involved, "subjects": subjects}
_HAVE = "spillover-have"
"""The header in which a page's script names the version that it is showing."""


@dataclass(frozen=True)
class _Content:
    title: str
    html: Markup
    status: int = 200


def _content(visit: Visit, template: str, heading: str, /, **values: Any) -> _Content:
    shared = _TOOLS | {"visit": visit, "health": visit.health, "names": visit.names, "heading": heading}
    return _Content(heading, page.render(f"console/{template}.html", **shared | values))


def _or_why_not(visit: Visit, place: str, make: Callable[[Visit], _Content]) -> _Content:
    """A page that cannot be made says why, and goes on trying."""
    try:
        return make(visit)
    except HTTPException as error:
        if error.status_code == 503:
            return _content(visit, "waiting", _PLACES[place])
        heading, detail, status = "Not found", error.detail, error.status_code
    except SpilloverError as error:
        heading, detail, status = "Unavailable", f"{error} Nothing is known here until that is mended.", 503
    return _Content(heading, _content(visit, "missing", heading, detail=detail).html, status)


def shell(template: str, names: Names, **values: Any) -> str:
    """A whole page."""
    scripts = {name: names.to(f"/static/{name}", v=page.fingerprint(name)) for name in SCRIPTS}
    style = Markup(page.asset("page.css") + page.asset("console.css"))
    return page.render(f"console/{template}.html", names=names, style=style, scripts=scripts, **values)


def _answer(request: Request, visit: Visit, place: str, make: Callable[[Visit], _Content]) -> Response:
    content, health = _or_why_not(visit, place, make), visit.health
    waiting = {alert.incident for alert in health.status.alerts} if health.status else set()
    update = {
        "title": content.title,
        "state": health.state,
        "simulated": health.simulated,
        "incidents": len(waiting),
        "erasures": visit.erasures,
        "status": str(page.render("console/status.html", health=health, names=visit.names)),
        "version": wording.key(str(content.html)),
    }
    if (have := request.headers.get(_HAVE)) is not None:
        return as_json(update | {"content": None if have == update["version"] else str(content.html)})
    about = {"places": _PLACES, "place": place, "guarded": request.app.state.guarded, "content": content.html}
    return HTMLResponse(shell("shell", visit.names, **update, **about), content.status)


def incident_pages(begin: Callable[[], Visit]) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    def now(request: Request) -> Response:
        def make(visit: Visit) -> _Content:
            return _content(visit, "now", "Now", incidents=incidents(visit, 1))

        return _answer(request, begin(), "/", make)

    @router.get("/incidents")
    def listed(request: Request, days: Days = 7) -> Response:
        def make(visit: Visit) -> _Content:
            return _content(visit, "incidents", "Incidents", incidents=incidents(visit, days), days=days)

        return _answer(request, begin(), "/incidents", make)

    @router.get("/incidents/{id}")
    def incident(request: Request, id: str) -> Response:
        def make(visit: Visit) -> _Content:
            case = incident_case(visit, id)
            return _content(visit, "case", case.incident.title, case=case, exported=False)

        return _answer(request, begin(), "/incidents", make)

    @router.get("/alerts/{id}")
    def alert(request: Request, id: str) -> Response:
        def make(visit: Visit) -> _Content:
            case = alert_case(visit, id)
            return _content(visit, "case", case.title, case=case, exported=False)

        return _answer(request, begin(), "/incidents", make)

    @router.get("/incidents/{id}/report", include_in_schema=True, response_class=HTMLResponse)
    def report(id: str) -> Response:
        """The incident as one page that opens offline."""
        case = incident_case(visit := begin(), id)
        body = _content(visit, "case", case.title, case=case, exported=True, names=Names(visit.names.directory))
        subtitle = f"Incident {case.incident.id}, as it stood on {wording.moment(visit.now)}"
        html = page.standalone(body.title, body.html, subtitle=subtitle, simulated=visit.health.simulated)
        name = f"incident-{case.incident.start:%Y-%m-%d}-{wording.key(id)}.html"
        return HTMLResponse(html, headers={"Content-Disposition": f'attachment; filename="{name}"'})

    return router


def network_pages(begin: Callable[[], Visit]) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/network")
    def network(request: Request, day: Day = None, colour: Literal["toxicity", "community"] = "toxicity") -> Response:
        def make(visit: Visit) -> _Content:
            return _content(visit, "network", "Network", snapshot=visit.of_day(day), colour=colour)

        return _answer(request, begin(), "/network", make)

    @router.get("/edge")
    def edge(request: Request, source: str, target: str, day: Day = None) -> Response:
        def make(visit: Visit) -> _Content:
            profile, digest = profiles.edge_profile(visit, source, target, day), visit.of_day(day).digest
            heading = f"{visit.names.label(source)} → {visit.names.label(target)}"
            return _content(visit, "edge", heading, profile=profile, digest=digest)

        return _answer(request, begin(), "/network", make)

    @router.get("/channels")
    def channels(request: Request, find: str = "") -> Response:
        return _answer(request, begin(), "/channels", lambda visit: _content(visit, "channels", "Channels", find=find))

    @router.get("/channel")
    def channel(
        request: Request, id: str, order: Order = "latest", before: AwareDatetime | None = None, before_id: str = ""
    ) -> Response:
        def make(visit: Visit) -> _Content:
            profile = profiles.channel_profile(visit, id)
            messages = profiles.channel_messages(visit, id, order, before, before_id)
            paging = {"order": order, "before": before, "more": order == "latest" and len(messages) == profiles.PAGE}
            return _content(visit, "channel", profile.label, profile=profile, messages=messages, **paging)

        return _answer(request, begin(), "/channels", make)

    @router.get("/constructs")
    def constructs(request: Request, name: str | None = None) -> Response:
        def make(visit: Visit) -> _Content:
            known = visit.snapshot.digest.constructs
            profile = profiles.construct_profile(visit, name or known[-1]) if name or known else None
            return _content(visit, "constructs", "Constructs", profile=profile)

        return _answer(request, begin(), "/constructs", make)

    return router
