"""Authors as keyed pseudonyms: the same author keeps one, and nobody without the key can tell who it is."""

import hmac
import secrets
from collections.abc import Callable

from filelock import FileLock

from spillover.settings import Settings

KEY_FILE = "pseudonym.key"

Pseudonym = Callable[[str, str], str]
"""From a platform and an author's id on it."""


def pseudonyms(settings: Settings) -> Pseudonym:
    """Under the key of the settings, or else the data folder's, which is made on first use."""
    key = (settings.pseudonym_key.get_secret_value() if settings.pseudonym_key else _folder_key(settings)).encode()
    return lambda platform, author: hmac.digest(key, f"{platform}:{author}".encode(), "sha256")[:12].hex()


def _folder_key(settings: Settings) -> str:
    path = settings.data / KEY_FILE
    settings.data.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        path.touch(0o600)
        if not path.read_text():
            path.write_text(secrets.token_hex(32))
        return path.read_text().strip()
