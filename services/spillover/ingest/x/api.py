"""tweepy's client, with the time-outs, the address and the errors that it lacks."""

import logging
import re
from datetime import timedelta
from email.utils import parsedate_to_datetime
from time import time
from typing import Any

import requests
import tweepy

from spillover.errors import SpilloverError
from spillover.ingest.setbacks import EntryError, RateLimitError, UnavailableError
from spillover.settings import XSettings

TOKEN = "SPILLOVER_X__BEARER_TOKEN"
FIELDS = {
    "tweet_fields": "author_id,created_at,entities,in_reply_to_user_id,note_tweet,referenced_tweets",
    "expansions": "referenced_tweets.id",
}
TIMEOUT_SECONDS = 30.0
"""Also how long a stream may be silent: X sends a keep-alive every 20 seconds."""
_TWEEPY_HOST, _HOST = "https://api.twitter.com", "https://api.x.com"
_LONGEST_WAIT_SECONDS = 86_400

Reply = dict[str, Any]


class BadRequestError(EntryError):
    """400: X will not run this query, or not with these bounds."""


class NoCreditError(SpilloverError):
    """402, or the plan's monthly cap."""


class ForbiddenError(SpilloverError):
    """403: the token is good, but not for this endpoint."""


class Session(requests.Session):
    """Every request of tweepy's passes here, so its own handling of errors, which can spin or hang, never runs."""

    def __init__(self, settings: XSettings) -> None:
        super().__init__()
        self._host = (settings.api_url or _HOST).rstrip("/")
        self.token = settings.bearer_token.get_secret_value().strip() if settings.bearer_token else ""
        if not re.fullmatch("[!-~]+", self.token):
            raise SpilloverError(f"Set {TOKEN} to the bearer token of your X app, which is one word.")
        # At DEBUG it logs the token, and everybody's posts.
        logging.getLogger("tweepy.client").disabled = True

    def request(self, method: Any, url: Any, *arguments: Any, **options: Any) -> requests.Response:
        address = self._host + url.removeprefix(_TWEEPY_HOST) if url.startswith(_TWEEPY_HOST) else url
        options["timeout"] = TIMEOUT_SECONDS
        try:
            response = super().request(method, address, *arguments, **options)
            if not response.ok:
                raise self._refusal(response)
        except requests.RequestException as error:
            # Its own message holds the address, which may hold a proxy's password or a signature.
            raise UnavailableError(
                f"X did not answer ({type(error).__name__}). Check the network, and SPILLOVER_X__API_URL if it is set."
            ) from None
        return response

    def _refusal(self, response: requests.Response) -> SpilloverError:
        status = response.status_code
        said = f"{status}: {_reason(response).replace(self.token, '[token]')[:300]}"
        if status == 400:
            return BadRequestError(f"X refused the query ({said}). Correct it.")
        if status == 401:
            return SpilloverError(f"X does not accept {TOKEN} (401). Copy it again from the developer console.")
        if status == 402 or "UsageCapExceeded" in response.text:
            return NoCreditError(f"The X account has no credit left ({said}). Add some in the developer console.")
        if status == 403:
            return ForbiddenError(
                f"The app behind {TOKEN} may not use this endpoint ({said}). Check its project and its plan."
            )
        if status == 429:
            return RateLimitError("X's rate limit is reached (429).", _wait(response))
        return UnavailableError(f"X failed ({said}).")


def _reason(response: requests.Response) -> str:
    try:
        body = response.json()
        return str(body["errors"][0]["message"] if "errors" in body else body.get("detail") or body["title"])
    except (ValueError, LookupError, TypeError, AttributeError):
        return response.reason or ""


def _wait(response: requests.Response) -> timedelta:
    """What the headers ask for, by X's clock where it gives it; zero if they do not say."""
    headers = response.headers
    try:
        if "x-rate-limit-reset" in headers:
            now = parsedate_to_datetime(headers["date"]).timestamp() if "date" in headers else time()
            seconds = float(headers["x-rate-limit-reset"]) - now + 1
        else:
            seconds = float(headers.get("retry-after", 0))
        return timedelta(seconds=min(max(seconds, 0), _LONGEST_WAIT_SECONDS))
    except ValueError:
        return timedelta()


class Client(tweepy.Client, tweepy.StreamingClient):  # type: ignore[misc]
    """The REST endpoints, those for the stream's rules among them. Each gives its reply's JSON."""

    def __init__(self, settings: XSettings) -> None:
        session = Session(settings)
        super().__init__(session.token, return_type=dict)
        self.session = session

    def _make_request(self, *arguments: Any, **options: Any) -> Reply:
        try:
            reply = super()._make_request(*arguments, **options)
        except requests.JSONDecodeError:
            reply = None
        if not isinstance(reply, dict):
            raise UnavailableError("X's reply was not a JSON object. Check SPILLOVER_X__API_URL if it is set.")
        return reply
