"""The JSON under /api/."""

from collections.abc import Callable
from datetime import timedelta
from typing import Annotated, Any, Literal

import msgspec
import polars as pl
from fastapi import APIRouter, Body, Query, Response
from pydantic import AwareDatetime, StringConstraints

from spillover.presentation import profiles
from spillover.presentation.health import Health
from spillover.presentation.incidents import alert_case, find_incident, incident_case, incidents
from spillover.presentation.visit import Visit
from spillover.records import Mute, Note

Day = Annotated[str | None, Query(pattern=r"^(\d{4}-\d\d-\d\d)?$", description="YYYY-MM-DD in UTC; unset means now")]
Days = Annotated[int, Query(ge=1, le=3660, description="How far back to look")]
Order = Literal["latest", "toxic"]
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000), Body(embed=True)]
_Name = Annotated[str, StringConstraints(min_length=1, max_length=500), Body()]
_Hours = Annotated[float, Body(gt=0, le=24 * 90)]


def _rows(frame: pl.DataFrame) -> list[dict[str, Any]]:
    return (frame.unnest("messages") if "means" in frame.columns else frame).to_dicts()


def as_json(value: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value, enc_hook=_rows), status, media_type="application/json")


def described(health: Health) -> dict[str, Any]:
    return {"state": health.state, "problems": health.problems, "warnings": [*health.warnings, *health.gaps]}


def _about(visit: Visit, whole: object = None, **values: Any) -> Response:
    return as_json({"simulated": visit.health.simulated, **(vars(whole) if whole else {}), **values})


def network_api(begin: Callable[[], Visit]) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.get("/status")
    def status() -> Response:
        """The state, what is wrong, and the fields of the `Status` record."""
        health = begin().health
        return as_json((msgspec.structs.asdict(health.status) if health.status else {}) | described(health))

    @router.get("/network")
    def network(day: Day = None) -> Response:
        """A `Network` record, its established `edges`, the `directory` of channels, and the earlier `days`."""
        digest = (visit := begin()).of_day(day).digest
        record = msgspec.structs.asdict(digest.network)
        return _about(visit, **record, edges=digest.edges, directory=visit.names.directory, days=visit.days)

    @router.get("/trend")
    def trend() -> Response:
        """Counts and mean scores in each step of the network's span and of its last day, with the marked `bands`."""
        digest = (visit := begin()).snapshot.digest
        return _about(visit, span=digest.trend, last_day=digest.last_day, bands=digest.bands)

    @router.get("/channel")
    def channel(id: str) -> Response:
        """A channel's measures, edges and leads, relays, incidents and timeline."""
        return _about(visit := begin(), profiles.channel_profile(visit, id))

    @router.get("/messages")
    def messages(
        channel: str, order: Order = "latest", before: AwareDatetime | None = None, before_id: str = ""
    ) -> Response:
        """A channel's latest or most toxic messages. For older ones, pass the last one's time and id."""
        return _about(visit := begin(), messages=profiles.channel_messages(visit, channel, order, before, before_id))

    @router.get("/edge")
    def edge(source: str, target: str, day: Day = None) -> Response:
        """A pair's edge or lead, its relay, and the message pairs that weigh most."""
        return _about(visit := begin(), profiles.edge_profile(visit, source, target, day))

    @router.get("/constructs")
    def constructs() -> Response:
        """Each construct's words and top messages. Its timeline is in /api/trend."""
        names = (visit := begin()).snapshot.digest.constructs
        return _about(visit, constructs=[profiles.construct_profile(visit, name) for name in names])

    return router


def incident_api(begin: Callable[[], Visit]) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.get("/incidents")
    def listed(days: Days = profiles.INCIDENT_DAYS) -> Response:
        """The open incidents, then the recent ones, each with its alerts."""
        return _about(visit := begin(), incidents=incidents(visit, days))

    @router.get("/incidents/{id}")
    def incident(id: str) -> Response:
        """An incident, with its timeline and messages."""
        return _about(visit := begin(), incident_case(visit, id))

    @router.get("/alerts/{id}")
    def alert(id: str) -> Response:
        """An alert, with its incident, timeline and messages."""
        return _about(visit := begin(), alert_case(visit, id))

    @router.put("/incidents/{id}/acknowledgement", status_code=204)
    def acknowledge(id: str) -> None:
        """Says that somebody has it in hand."""
        visit = begin()
        visit.desk.acknowledge(find_incident(visit, id).id, visit.now)

    @router.delete("/incidents/{id}/acknowledgement", status_code=204)
    def unacknowledge(id: str) -> None:
        """Takes that back."""
        visit = begin()
        visit.desk.acknowledge(find_incident(visit, id).id, None)

    @router.post("/incidents/{id}/notes", status_code=204)
    def note(id: str, text: _Text) -> None:
        """Adds a note."""
        visit = begin()
        visit.desk.note(find_incident(visit, id).id, Note(time=visit.now, text=text))

    @router.get("/mutes")
    def mutes() -> Response:
        """Until when each muted channel, group or platform is."""
        return _about(visit := begin(), mutes=visit.mutes)

    @router.put("/mutes", status_code=204)
    def mute(channel: _Name, hours: _Hours) -> None:
        """Alerts on a channel, group or platform are still recorded, but page nobody."""
        visit = begin()
        visit.desk.mute(Mute(channel=channel, until=visit.now + timedelta(hours=hours)))

    @router.delete("/mutes", status_code=204)
    def unmute(channel: str) -> None:
        """Ends a mute early."""
        begin().desk.unmute(channel)

    return router
