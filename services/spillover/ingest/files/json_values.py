"""JSON as a stream of values, whether it has one a line or is one document of any size."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import ijson
import msgspec

from spillover.errors import SpilloverError
from spillover.ingest.files import limits
from spillover.ingest.files.paths import lines

Events = Iterator[tuple[str, Any]]
CUT_OFF = object()
"""Stands for a last line that ends midway, as when a stream was stopped."""

_TOO_DEEP = f"JSON is nested over {limits.NESTING} levels deep, which is the limit"
_ASSIGNMENT = re.compile(r"^\s*window\.YTD\.[\w.]+\s*=")


def by_line(path: Path, file: TextIO) -> Iterator[tuple[int, Any]]:
    """Each line's value, with the line's number."""
    numbered = ((number, line) for number, line in enumerate(lines(path, file), 1) if line.strip())
    for number, line in numbered:
        try:
            yield number, parse(line)
        except RecursionError:
            raise SpilloverError(f"{path}, line {number}: {_TOO_DEEP}.") from None
        except ValueError as error:
            if line.endswith(("}\n", "}\r\n")) or next(numbered, None):
                raise SpilloverError(f"{path}, line {number} is not JSON ({error}). Mend or remove it.") from None
            yield number, CUT_OFF


def parse(line: str) -> Any:
    try:
        return msgspec.json.decode(line)
    except msgspec.DecodeError:
        # Python writes NaN. X used to cut texts in the middle of an emoji, and half of one cannot be stored.
        return json.loads(json.dumps(json.loads(line), ensure_ascii=False).encode(errors="replace"))


class Document:
    """A cursor over one or more JSON values in a row. An X archive's `window.YTD... =` before them is passed over."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._started = False
        self._unparsed = 0
        self.events: Events = ijson.basic_parse(self, multiple_values=True, use_float=True)

    def read(self, size: int) -> bytes:
        """For the parser."""
        text = self._file.read(size)
        if text and not self._started:
            text, self._started = _ASSIGNMENT.sub(" ", text), True
        self._unparsed += len(text)
        if self._unparsed > limits.RECORD:
            raise ValueError(f"a value has over {limits.RECORD:,} characters, which is the limit")
        return text.encode()

    def members(self) -> Iterator[tuple[str, tuple[str, Any]]]:
        """Within an object: each key, and the first event of its value, which the caller reads."""
        while (key := next(self.events))[0] == "map_key":
            yield key[1], next(self.events)

    def items(self) -> Iterator[tuple[str, Any]]:
        """Within an array, or at the top: the first event of each item, which the caller reads."""
        for event in self.events:
            if event[0] == "end_array":
                return
            self._unparsed = 0
            yield event

    def value(self, first: tuple[str, Any], depth: int = 0) -> Any:
        """The whole value that begins with this event."""
        if depth > limits.NESTING:
            raise ValueError(_TOO_DEEP)
        if first[0] == "start_map":
            found = {}
            for kind, key in self.events:
                if kind == "end_map":
                    break
                event = next(self.events)
                found[key] = self.value(event, depth + 1) if event[1] is None else event[1]
            return found
        if first[0] == "start_array":
            items = []
            while (event := next(self.events))[0] != "end_array":
                items.append(self.value(event, depth + 1))
            return items
        return first[1]
