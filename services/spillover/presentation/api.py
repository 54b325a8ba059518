"""The JSON under /api/."""

from typing import Any

import msgspec
import polars as pl
from fastapi import APIRouter, HTTPException, Response

from spillover.presentation.digest import Digest
from spillover.presentation.health import Health
from spillover.presentation.snapshots import Snapshot, Snapshots


def as_json(value: Any) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")


def described(health: Health) -> dict[str, Any]:
    return {"state": health.state, "problems": health.problems, "warnings": health.warnings}


def _digest(snapshot: Snapshot | None) -> Digest:
    if snapshot is None:
        raise HTTPException(503, "No network has been estimated yet.", {"Retry-After": "5"})
    return snapshot.digest


def _about(digest: Digest, **values: Any) -> Response:
    return as_json({"simulated": digest.analysis.simulated, **values})


def _steps(trend: pl.DataFrame) -> list[dict[str, Any]]:
    return trend.unnest("messages").to_dicts()


def api(snapshots: Snapshots) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.get("/status")
    def status() -> Response:
        """The state, what is wrong, and the fields of the `Status` record."""
        health = snapshots.health()
        return as_json((msgspec.structs.asdict(health.status) if health.status else {}) | described(health))

    @router.get("/network")
    def network() -> Response:
        """The latest `Network` record, and its established `edges`."""
        with snapshots.latest() as snapshot:
            digest = _digest(snapshot)
            return _about(digest, **msgspec.structs.asdict(digest.network), edges=digest.edges)

    @router.get("/trend")
    def trend() -> Response:
        """Counts and mean scores in each step of the network's span, and of its last day."""
        with snapshots.latest() as snapshot:
            digest = _digest(snapshot)
            return _about(digest, span=_steps(digest.trend), last_day=_steps(digest.last_day))

    @router.get("/evidence")
    def evidence(source: str, target: str) -> Response:
        """The message pairs that weigh most on an edge or a lead, with their text."""
        with snapshots.latest() as snapshot:
            digest = _digest(snapshot)
            if not any((lead.source, lead.target) == (source, target) for lead in digest.network.leads):
                raise HTTPException(404, "That pair is neither an edge nor a lead.")
            return _about(digest, pairs=digest.pairs.get((source, target), []))

    return router
