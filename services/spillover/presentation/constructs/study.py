"""A command's findings, and their three forms: CSV files, one page, and plain text."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
from markupsafe import Markup

from spillover.presentation import page, wording
from spillover.presentation.files import replacing_together
from spillover.presentation.tables import write_csv

_TERMINAL_ROWS = 40
_TERMINAL_CELL = 100


@dataclass(frozen=True)
class Finding:
    """A part of a study: what it says, a table for the reader, and perhaps a chart."""

    title: str
    text: str
    table: pl.DataFrame
    figure: page.Figure | None = None
    offensive: bool = False
    """The page keeps such a table folded until it is asked for."""


@dataclass(frozen=True)
class Study:
    name: str
    """Of the command and its page."""
    title: str
    findings: list[Finding]
    files: dict[str, pl.DataFrame]
    """The full tables, by file name."""
    notes: list[str] = field(default_factory=list)
    """What the numbers were made from."""


def write(study: Study, folder: Path) -> Path:
    """Write the tables and the page, and return the page's path."""
    sections = [_section(finding, f"chart-{number}") for number, finding in enumerate(study.findings)]
    html = page.standalone(study.title, *sections, page.section("What this is made from", *study.notes))
    with replacing_together(folder) as new:
        for name, table in study.files.items():
            write_csv(table, new / name)
        (new / f"{study.name}.html").write_text(html, encoding="utf-8")
    return folder / f"{study.name}.html"


def _section(finding: Finding, chart_name: str) -> Markup:
    parts: list[str] = [finding.text]
    if finding.figure:
        parts.append(page.chart(finding.figure, chart_name, finding.title))
    if not finding.table.is_empty():
        table = page.table(finding.title, finding.table.columns, finding.table.rows())
        folded = Markup("<details><summary>Show the messages, which may be offensive</summary>{}</details>")
        parts.append(folded.format(table) if finding.offensive else table)
    return page.section(finding.title, *parts)


def as_text(study: Study) -> str:
    """The study for a terminal. Users' text is reduced to one printable line."""
    blocks = ["\n".join([finding.title, finding.text, *_lines(finding.table)]) for finding in study.findings]
    text = "\n\n".join([*blocks, "\n".join(study.notes)])
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)


def _lines(table: pl.DataFrame) -> list[str]:
    if table.is_empty():
        return []
    columns = []
    for column in table.head(_TERMINAL_ROWS):
        cells = [column.name, *map(_cell, column)]
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if column.dtype.is_numeric() else cell.ljust(width) for cell in cells])
    more = [f"  and {len(table) - _TERMINAL_ROWS:,} more, on the page"] if len(table) > _TERMINAL_ROWS else []
    return ["", *("  " + "  ".join(row).rstrip() for row in zip(*columns, strict=True)), *more]


def _cell(value: str | float | None) -> str:
    if isinstance(value, str):
        return wording.shorten(" ".join(value.split()), _TERMINAL_CELL)
    return wording.number(value, 3 if isinstance(value, float) else 0)


def rows_layout(labels: list[str], axis: str, row_height: int = 22) -> page.Figure:
    """The layout of a chart with one labelled row for each of 0, 1, 2 and so on, from the top down."""
    return {
        "height": 110 + row_height * len(labels),
        "xaxis": {"title": {"text": page.label(axis)}},
        "yaxis": {
            "tickvals": list(range(len(labels))),
            "ticktext": [page.label(label, 36) for label in labels],
            "range": [len(labels) - 0.5, -0.5],
            "zeroline": False,
            "ticklabelstandoff": 6,
        },
    }


def colour(number: int) -> str:
    return page.PALETTE[number % len(page.PALETTE)]
