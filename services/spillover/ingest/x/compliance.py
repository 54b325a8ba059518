"""Which posts have been deleted. Neither search nor the stream says so; a batch compliance job does."""

import json
from collections.abc import Iterable

from spillover.ingest.setbacks import UnavailableError
from spillover.ingest.x.api import Client


def submit(client: Client, ids: Iterable[str]) -> str:
    """Starts a job on these posts, and gives its id."""
    job = client.create_compliance_job("tweets")["data"]
    # The address is signed, and on another host: the session sends it no token.
    client.session.put(job["upload_url"], data="\n".join(ids), headers={"Content-Type": "text/plain"})
    return str(job["id"])


def deleted(client: Client, job_id: str) -> set[str] | None:
    """The posts that the job found deleted, or `None` while it runs."""
    job = client.get_compliance_job(job_id).get("data", {})
    if job.get("status") in {"created", "in_progress"}:
        return None
    if job.get("status") != "complete":
        raise UnavailableError("X's compliance job failed. Another starts within a day.")
    events = map(json.loads, client.session.get(job["download_url"]).content.splitlines())
    # The other reasons, such as a suspension, can be undone, and an erasure cannot.
    return {str(event["id"]) for event in events if event.get("reason") == "deleted"}
