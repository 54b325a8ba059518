"""Telling JSON files apart by what they hold: a Telegram export, posts from X, or a table's rows."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import ijson
import msgspec
import polars as pl

from spillover.errors import SpilloverError
from spillover.ingest.files import exports, grid, limits, telegram, tweets
from spillover.ingest.files.exports import Entry, Export
from spillover.ingest.files.json_values import CUT_OFF, Document, by_line, parse
from spillover.ingest.files.paths import open_text, suffix
from spillover.settings import InputSettings

_FIRST_LINE = 1_000_000
_CHAT_LISTS = ("chats", "left_chats")


class _InChat(NamedTuple):
    """An entry of a Telegram chat, or `None` once all is known of the chat itself."""

    chat: Mapping[str, Any]
    entry: Any


def read_batches(path: Path, settings: InputSettings, size: int) -> Iterator[pl.DataFrame | Export]:
    with closing(_records(path, settings)) as records:
        _, first = next(records, (0, None))
    if isinstance(first, _InChat) or (isinstance(first, dict) and tweets.is_from_x(first, settings.columns)):
        return exports.in_batches(_entries(path, settings), size)
    if not isinstance(first, dict):
        raise SpilloverError(f"{path} is empty, or holds no JSON objects. Each message is one, with its text and time.")
    # A key may first appear on the last line.
    header: dict[str, None] = {}
    for place, record in _records(path, settings):
        if not isinstance(record, dict):
            raise SpilloverError(f"{path}, record {place} is cut off, or is not a JSON object. Mend or remove it.")
        header |= dict.fromkeys(record if len(header) <= limits.COLUMNS else ())
    rows = ([*(_cell(record.get(key)) for key in header), str(place)] for place, record in _records(path, settings))
    return grid.frames(path, list(header), rows, size)


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value
    # Python writes a missing value as NaN, which msgspec writes as null.
    written = msgspec.json.encode(value).decode()
    return "" if written == "null" else written


def _entries(path: Path, settings: InputSettings) -> Iterator[tuple[int, Entry]]:
    account = _account(path, settings)
    for place, record in _records(path, settings):
        with exports.blaming(path, place):
            if record is CUT_OFF:
                found: list[Entry] = ["cut-off last line"]
            elif not isinstance(record, _InChat):
                found = list(tweets.entries(record, account))
            elif record.entry is None:
                found = [telegram.to_channel(record.chat)]
            else:
                found = [telegram.to_entry(record.entry, telegram.chat_id(record.chat), settings.timezone)]
        for entry in found:
            yield place, entry


def _account(path: Path, settings: InputSettings) -> dict[str, Any] | None:
    """The owner of the X archive that this file is part of."""
    beside = [file for file in path.parent.glob("account.js*") if suffix(file) == suffix(path) == ".js"]
    for place, record in _records(beside[0], settings) if beside else ():
        with exports.blaming(beside[0], place):
            return {"id": record["account"]["accountId"], "screen_name": record["account"].get("username")}
    return None


def _records(path: Path, settings: InputSettings) -> Generator[tuple[int, Any]]:
    """Each record with its line, or in a document with its number."""
    with open_text(path, settings) as file:
        one_a_line = _is_record(
            next((line for line in iter(lambda: file.readline(_FIRST_LINE), "") if line.strip()), ""), path
        )
    with open_text(path, settings) as file:
        if one_a_line:
            yield from by_line(path, file)
            return
        document, numbers = Document(file), count(1)
        try:
            for first in document.items():
                for item in document.items() if first[0] == "start_array" else [first]:
                    yield from ((next(numbers), record) for record in _within(document, item))
        except UnicodeError:
            raise
        except (ijson.JSONError, ValueError) as error:
            cause = str(error).splitlines()[0].rstrip(". ")
            raise SpilloverError(f"{path} is not whole, valid JSON ({cause}). Export or download it again.") from None


def _is_record(line: str, path: Path) -> bool:
    """Whether a file that begins with this line has one record a line."""
    try:
        value = parse(line or "{}")
    except (ValueError, RecursionError):
        return suffix(path) in (".jsonl", ".ndjson") and len(line) == _FIRST_LINE
    return isinstance(value, dict) and not any(
        isinstance(value.get(key), list | dict) for key in ("messages", *_CHAT_LISTS)
    )


def _within(document: Document, first: tuple[str, Any], depth: int = 0) -> Iterator[Any]:
    """The value as one record, unless it holds a chat's messages: those are too many to hold at once."""
    if first[0] != "start_map" or depth > 2:
        yield document.value(first)
        return
    fields: dict[str, Any] = {}
    waiting: list[Any] = []
    is_chat = holds_chats = False
    for key, event in document.members():
        if key == "messages" and event[0] == "start_array":
            is_chat = True
            # Where the chat's id comes only after its messages, they have to wait for it.
            entries = (_in_chat(fields, document.value(item)) for item in document.items())
            if "id" in fields:
                yield from entries
            else:
                waiting += entries
        elif key in _CHAT_LISTS and event[0] == "start_map":
            holds_chats = True
            yield from _within(document, event, depth + 1)
        elif key == "list" and depth == 1 and event[0] == "start_array":
            for item in document.items():
                yield from _within(document, item, depth + 1)
        else:
            fields[key] = document.value(event)
    yield from waiting
    if is_chat and fields.keys() & {"id", "name"} and "type" in fields:
        yield _InChat(fields, None)
    elif not (is_chat or holds_chats or depth):
        yield fields


def _in_chat(chat: Mapping[str, Any], entry: Any) -> Any:
    """A plain table may be wrapped in {"messages": [...]} too."""
    return entry if isinstance(entry, dict) and "channel" in entry else _InChat(chat, entry or {})
