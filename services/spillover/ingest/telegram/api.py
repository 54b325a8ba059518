"""Telethon's client behind plain calls, and what its errors mean."""

import asyncio
import logging
import struct
import threading
from collections.abc import Awaitable, Callable
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from telethon import TelegramClient, errors
from telethon.sessions import StringSession

from spillover.errors import SpilloverError
from spillover.ingest.setbacks import EntryError, RateLimitError, UnavailableError
from spillover.settings import Settings

LOG_IN = "Run `spillover telegram login`."
TIMEOUT_SECONDS = 30.0
_CREDENTIALS = "SPILLOVER_TELEGRAM__API_ID and SPILLOVER_TELEGRAM__API_HASH"
_PRIVATE = "It is private or closed, or this account is banned from it."
_UNKNOWN = "Nothing on Telegram has this name. Check the spelling: it may have been renamed."
_MEANINGS = {
    errors.ChannelPrivateError: _PRIVATE,
    errors.ChatForbiddenError: _PRIVATE,
    errors.ChannelPublicGroupNaError: _PRIVATE,
    errors.ChannelInvalidError: "This account cannot reach it by its id. Give its public name.",
    errors.UsernameNotOccupiedError: _UNKNOWN,
    errors.UsernameInvalidError: _UNKNOWN,
}

Call = Callable[[Any], Any]
"""Sends one request, and gives its reply."""


class _Session(StringSession):  # type: ignore[misc]
    def process_entities(self, reply: object) -> None:
        """Telethon would keep the name and phone number of everybody that it sees."""


def session_path(settings: Settings) -> Path:
    return (settings.telegram.session or settings.data / "telegram.session").expanduser()


def saved_login(settings: Settings) -> str:
    path = session_path(settings)
    if not path.is_file():
        raise SpilloverError(f"There is no Telegram login at {path} (SPILLOVER_TELEGRAM__SESSION). {LOG_IN}")
    return path.read_text("latin-1").strip()


def credentials(settings: Settings) -> tuple[int, str]:
    if not settings.telegram.api_id or not settings.telegram.api_hash:
        raise SpilloverError(f"Set {_CREDENTIALS} to those of your app at my.telegram.org.")
    return settings.telegram.api_id, settings.telegram.api_hash.get_secret_value().strip()


class Telegram:
    """The client runs on a thread of its own, so that it answers pings while the caller scores and stores."""

    def __init__(self, settings: Settings, login: str | None) -> None:
        try:
            session = _Session(login)
        except (ValueError, struct.error):
            raise SpilloverError(f"{session_path(settings)} is not a login made by spillover. {LOG_IN}") from None
        # Its debugging lines may quote what is sent and received.
        logger = logging.getLogger("telethon")
        logger.setLevel(logging.ERROR)
        self.client = TelegramClient(
            session,
            *credentials(settings),
            base_logger=logger,
            receive_updates=False,
            # Waits and retries are the caller's, who counts them against the budget and goes on reporting.
            flood_sleep_threshold=0,
            request_retries=1,
            connection_retries=1,
            auto_reconnect=False,
            raise_last_call_error=True,
        )
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="telegram", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        asyncio.run_coroutine_threadsafe(self._disconnect(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def call(self, request: Any) -> Any:
        try:
            return self.run(lambda: self.client(request))
        except errors.RPCError as error:
            raise meaning(error) from None

    def run(self, action: Callable[[], Awaitable[Any]]) -> Any:
        """Connects if need be. Raises Telegram's own refusals as they are."""
        return asyncio.run_coroutine_threadsafe(self._connected(action), self._loop).result()

    async def _connected(self, action: Callable[[], Awaitable[Any]]) -> Any:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                if not self.client.is_connected():
                    await self._disconnect()
                    await self.client.connect()
                return await action()
        except errors.RPCError:
            raise
        # Telethon cancels the requests that are waiting when a connection ends.
        except (OSError, EOFError, BufferError, asyncio.CancelledError, errors.SecurityError) as error:
            await self._disconnect()
            raise UnavailableError(f"Telegram did not answer ({type(error).__name__}). Check the network.") from None
        except errors.AuthKeyNotFound:
            raise SpilloverError(f"Telegram no longer knows this login. {LOG_IN}") from None
        except (errors.TypeNotFoundError, errors.InvalidChecksumError, errors.BadMessageError) as error:
            await self._disconnect()
            # The first quotes the rest of the reply.
            raise UnavailableError(f"Telegram's reply cannot be read ({type(error).__name__}).") from None

    async def _disconnect(self) -> None:
        await self.client.disconnect()


def meaning(error: errors.RPCError) -> SpilloverError:
    name = type(error).__name__.removesuffix("Error") if type(error).__module__.endswith("list") else error.message
    if isinstance(
        error, errors.ApiIdInvalidError | errors.ApiIdPublishedFloodError | errors.ConnectionApiIdInvalidError
    ):
        return SpilloverError(f"Telegram does not accept {_CREDENTIALS}. Copy them again from my.telegram.org.")
    if isinstance(error, errors.UnauthorizedError | errors.AuthKeyDuplicatedError) or "frozen" in name.lower():
        return SpilloverError(f"Telegram has ended the login in SPILLOVER_TELEGRAM__SESSION ({name}). {LOG_IN}")
    if isinstance(error, errors.FloodError):
        seconds = getattr(error, "seconds", 60)
        return RateLimitError(f"Telegram asks for a wait of {seconds:,} s.", timedelta(seconds=seconds + 1))
    if isinstance(error, errors.ServerError | errors.TimedOutError | errors.InvalidDCError):
        return UnavailableError(f"Telegram failed ({name}).")
    return EntryError(_MEANINGS.get(type(error), f"Telegram refused it ({name})."))
