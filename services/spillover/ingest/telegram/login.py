"""Logging in, once, with a person at the keyboard."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

from telethon import errors, utils

from spillover.errors import SpilloverError
from spillover.ingest.telegram.api import Telegram, meaning, session_path
from spillover.settings import Settings

Ask = Callable[[str, bool], str]
"""Puts a question, and gives the answer. The flag says that the answer must not be shown."""

_TRIES = 3
_REFUSALS = {
    errors.PhoneNumberInvalidError: "That is not a phone number. Write it with its country code, like +44 7700 900123.",
    errors.PhoneNumberUnoccupiedError: "That number has no Telegram account. Make one in Telegram's app first.",
    errors.PhoneNumberBannedError: "Telegram has banned that number.",
    errors.PhoneCodeExpiredError: "The code has expired. Log in again for a new one.",
}


def log_in(settings: Settings, ask: Ask) -> Path:
    """Saves the login, for its owner alone to read, and gives its path. A failure leaves any earlier one as it was."""
    with Telegram(settings, None) as telegram:
        try:
            _sign_in(telegram, ask)
        except errors.RPCError as error:
            raise SpilloverError(_REFUSALS.get(type(error)) or str(meaning(error))) from None
        login = telegram.client.session.save()
    path = session_path(settings)
    path.parent.mkdir(parents=True, exist_ok=True)
    # A temporary file has mode 600 from its first moment.
    with NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        file.write(login)
    return Path(file.name).replace(path)


def _sign_in(telegram: Telegram, ask: Ask) -> None:
    phone = utils.parse_phone(ask("Phone number, with its country code", False))
    if not phone:
        raise errors.PhoneNumberInvalidError(None)
    telegram.run(partial(telegram.client.send_code_request, phone))
    try:
        _answer(telegram, ask, "code", "The code that Telegram has sent you")
    except errors.SessionPasswordNeededError:
        _answer(telegram, ask, "password", "Two-step verification password")


def _answer(telegram: Telegram, ask: Ask, secret: str, question: str) -> None:
    for attempt in range(_TRIES):
        answer = ask(f"That was wrong. {question}" if attempt else question, True)
        try:
            telegram.run(partial(telegram.client.sign_in, **{secret: answer}))
        except (errors.PhoneCodeInvalidError, errors.PasswordHashInvalidError):
            continue
        return
    raise SpilloverError(f"The {secret} was wrong {_TRIES} times. Log in again.")
