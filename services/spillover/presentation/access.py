"""Who may use the console: the Host and Origin checks, and the password."""

import hashlib
import hmac
import time
from collections import deque
from collections.abc import Callable
from ipaddress import IPv4Address, IPv6Address, ip_address
from threading import Lock
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

from spillover.errors import SpilloverError
from spillover.settings import Settings

COOKIE = "spillover_session"
SESSION_SECONDS = 24 * 3600
_MOST_GUESSES, _GUESSING_SECONDS = 10, 60
_LARGEST_BODY = 64 * 1024


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def check_listening(settings: Settings) -> None:
    """Refuses an address that other machines can reach, unless there is a password."""
    address = _address(settings.host)
    if not (settings.password or settings.host == "localhost" or (address and address.is_loopback)):
        raise SpilloverError(
            f'Listening on "{settings.host}" would show people\'s messages to anyone who can reach this machine. '
            "Set SPILLOVER_PASSWORD (12 characters or more), or leave the host at 127.0.0.1."
        )


class Access:
    """Each check raises the `HTTPException` to answer with."""

    def __init__(self, settings: Settings, clock: Callable[[], float] = time.time) -> None:
        public = urlsplit(settings.public_url or "")
        self.root = public.path.rstrip("/")
        self._public = public
        self._names = {
            name.lower() for name in ("localhost", settings.host, public.hostname, *settings.hostnames) if name
        }
        self._password = settings.password.get_secret_value().encode() if settings.password else b""
        self.guarded = bool(self._password)
        # Slow to derive, so that a stolen cookie is no quick test of guesses; and the same in every replica.
        self._key = hashlib.scrypt(self._password, salt=COOKIE.encode(), n=2**14, r=8, p=1) if self.guarded else b""
        self._clock = clock
        self._guesses: deque[tuple[float, str]] = deque(maxlen=10_000)
        self._lock = Lock()

    def check_request(self, request: Request) -> None:
        """Another site can point its own name at this server, or have a browser send requests to it."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if name not in self._names and not _address(name):
            raise HTTPException(400, "The console does not answer to this name. Add it to the setting `hostnames`.")
        own = {f"http://{host}", f"https://{host}", f"{self._public.scheme}://{self._public.netloc.lower()}"}
        if origin is not None and origin.lower() not in own:
            raise HTTPException(403, "The request comes from another site. Behind a proxy, set `public_url`.")
        if request.method in ("GET", "HEAD"):
            return
        if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            raise HTTPException(403, "The request comes from another site.")
        if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > _LARGEST_BODY:
            raise HTTPException(413, f"A request needs a Content-Length of at most {_LARGEST_BODY:,} bytes.")

    def admits(self, request: Request) -> bool:
        """Whether it has a session or the password as a bearer token, or needs neither."""
        if not self.guarded:
            return True
        expiry, _, _ = (cookie := request.cookies.get(COOKIE, "")).partition(".")
        if hmac.compare_digest(cookie.encode(), self._signed(expiry).encode()) and int(expiry) > self._clock():
            return True
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        # Headers are decoded as Latin-1, so this gives back the bytes that were sent.
        return scheme.lower() == "bearer" and self._is_password(request, token.encode("latin-1"))

    def session(self, request: Request, password: str) -> str:
        """A cookie's value, for the right password."""
        if not self._is_password(request, password.encode(errors="replace")):
            raise HTTPException(401, "That is not the password.")
        return self._signed(str(int(self._clock()) + SESSION_SECONDS))

    def secure(self, request: Request) -> bool:
        return request.headers.get("origin", request.url.scheme).startswith("https")

    def _signed(self, expiry: str) -> str:
        return f"{expiry}.{hmac.digest(self._key, expiry.encode(), 'sha256').hex()}"

    def _is_password(self, request: Request, guess: bytes) -> bool:
        now, client = self._clock(), request.client.host if request.client else ""
        with self._lock:
            while self._guesses and self._guesses[0][0] < now - _GUESSING_SECONDS:
                self._guesses.popleft()
            if sum(guesser == client for _, guesser in self._guesses) >= _MOST_GUESSES:
                raise HTTPException(429, "Too many wrong passwords. Wait a minute.", {"Retry-After": "60"})
            if not (right := hmac.compare_digest(guess, self._password)):
                self._guesses.append((now, client))
        return right
