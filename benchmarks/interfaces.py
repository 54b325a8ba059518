"""Time and memory of each command, page and API route: on a small input, a large one, and ten times the large one.

python -m benchmarks.interfaces STREAM [--only WORD ...] [--limits]

STREAM is a table of real messages, which gives the texts. Every command is a fresh process, start-up included.
`--limits` runs the largest cases in place of the table.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl

from benchmarks import interface_inputs as inputs
from spillover.ingest.files import read_messages
from spillover.settings import load_settings

SEED = 9


class Size(NamedTuple):
    channels: int
    days: int
    corpus: int
    """Real messages, for constructs."""
    texts: int
    """Real messages, for the toxicity model."""


SIZES = (Size(10, 7, 2_000, 10), Size(162, 18, 5_000, 500), Size(162, 180, 50_000, 5_000))
COMMANDS = (
    "--help",
    "analyze scored.csv --out out",
    "analyze scored.parquet --out out",
    "analyze scored.jsonl --out out",
    "analyze scored.csv --out out --method paper",
    "analyze scored.csv --out out --method ksg",
    "backtest scored.csv --out alerts",
    "ingest file scored.csv",
    "export --out out",
    "run --once --port 0",
    "score texts.csv --out texts_scored.csv",
    "analyze texts.csv --out out",
    "toxicity evaluate texts.csv",
    "toxicity fit texts_to_fit.csv --out head.safetensors",
    "SPILLOVER_DATABASE=sqlite:///texts.sqlite ingest file texts.csv",
    "SPILLOVER_DATABASE=sqlite:///texts.sqlite SPILLOVER_TOXICITY__HEAD=head.safetensors rescore",
    "analyze corpus.xlsx --out out",
    "score result.json --out exported.csv",
    "score pages.jsonl --out exported.csv",
    "constructs train corpus.csv --out model",
    "score corpus.csv --out corpus_scored.csv --constructs model",
    "constructs neighbours corpus.csv --model model --out study",
    "constructs validate corpus.csv --model model --out study",
    "constructs timeline corpus.csv --model model --out study",
    "constructs compare corpus.csv --by half --seeds 2 --define w=people --construct w --out study",
    "forget --channel {channel} --yes",
)
ROUTES = ("/", "/network", "/channels", "/channel?id={channel}", "/incidents", "/api/network", "/api/trend", "/metrics")

# A child's peak memory starts from its parent's, so a small process stands between.
_MEASURE = """
import os, subprocess, sys, time
began = time.perf_counter()
_, status, use = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
print(time.perf_counter() - began, use.ru_utime + use.ru_stime, use.ru_maxrss / 1024)
sys.exit(status != 0)
"""


def environment(folder: Path) -> dict[str, str]:
    """A store of its own, and the models that are already built."""
    data = {"SPILLOVER_DATA": str(load_settings().data), "SPILLOVER_DATABASE": f"sqlite:///{folder}/store.sqlite"}
    return {name: value for name, value in os.environ.items() if not name.startswith("SPILLOVER_")} | data


def spillover(command: str) -> list[str]:
    words = shlex.split(command)
    settings = [word for word in words if word.startswith("SPILLOVER_")]
    return ["env", *settings, sys.executable, "-m", "spillover", *words[len(settings) :]]


def timed(command: str, folder: Path) -> str:
    run = subprocess.run(
        [sys.executable, "-c", _MEASURE, *spillover(command)],
        cwd=folder,
        env=environment(folder),
        capture_output=True,
        text=True,
    )
    if run.returncode:
        return f"failed: {run.stderr.strip().splitlines()[-1][:100]}"
    wall, cpu, megabytes = map(float, run.stdout.split())
    return f"{wall:.{2 if wall < 1 else 1}f} / {cpu:.1f} / {megabytes:,.0f}"


def get(address: str) -> tuple[float, bytes]:
    """Milliseconds, and the reply."""
    began = time.perf_counter()
    with urllib.request.urlopen(address) as reply:
        body = reply.read()
    return (time.perf_counter() - began) * 1000, body


@contextmanager
def serving(command: str, folder: Path) -> Iterator[str]:
    """The command's address, once it has a network."""
    with subprocess.Popen(
        spillover(command), cwd=folder, env=environment(folder), stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            address = next(found[0] for line in server.stderr if (found := re.search(r"http://[\d.:]+", line)))
            while b"spillover_network_info{" not in get(f"{address}/metrics")[1]:
                time.sleep(0.5)
            yield address
        finally:
            server.terminate()


def page_times(folder: Path, channel: str) -> Iterator[str]:
    """Of a running system: the first request, which derives what it needs, and the median of five more."""
    with serving("run --port 0", folder) as address:
        for route in ROUTES:
            first, *later = (get(address + route.format(channel=channel))[0] for _ in range(6))
            yield f"{first:.0f} / {median(later):.0f}"


def prepare(folder: Path, size: Size, stream: pl.DataFrame) -> tuple[dict[str, int], str]:
    """Writes the inputs, and gives their lengths and the name of a channel."""
    folder.mkdir()
    scored = inputs.scored(size.channels, size.days, SEED)
    scored.write_csv(folder / "scored.csv")
    scored.write_parquet(folder / "scored.parquet")
    scored.write_ndjson(folder / "scored.jsonl")
    # These scores and labels stand for nothing; they only spare the model, or give it something to be measured on.
    stream = stream.with_columns(label=pl.int_range(pl.len()) % 2, half=pl.col("channel").rank("dense") % 2)
    stream.sample(size.texts, seed=SEED).write_csv(folder / "texts.csv")
    stream.sample(max(size.texts, 100), seed=SEED).write_csv(folder / "texts_to_fit.csv")
    corpus = stream.sample(size.corpus, seed=SEED).with_columns(toxicity=pl.col("text").str.len_chars() % 100 / 100)
    corpus.write_csv(folder / "corpus.csv")
    corpus.with_columns(pl.col("time").dt.replace_time_zone(None)).write_excel(folder / "corpus.xlsx")
    # Few distinct texts, so that the reader is what is timed.
    inputs.write_telegram_export(corpus["text"].head(100), folder / "result.json", size.corpus / 1000)
    inputs.write_x_pages(corpus["text"].head(100), folder / "pages.jsonl", size.corpus)
    return {"scored": len(scored), "corpus": size.corpus, "texts": size.texts}, scored["channel"][-1]


def table(root: Path, stream: pl.DataFrame, only: list[str]) -> None:
    folders = [root / str(number) for number in range(len(SIZES))]
    lengths, channels = zip(*(prepare(*pair, stream) for pair in zip(folders, SIZES, strict=True)), strict=True)
    for kind in lengths[0]:
        print(f"{kind}: {', '.join(f'{length[kind]:,}' for length in lengths)} messages")
    print("\n| Command (wall s / CPU s / peak MB) | Small | Large | Ten times |\n|---|--:|--:|--:|")
    pages = []
    for command in COMMANDS:
        if only and not any(word in command for word in only):
            continue
        cells = (
            timed(command.format(channel=channel), folder) for folder, channel in zip(folders, channels, strict=True)
        )
        shown = re.sub(r" --(out|port|define|construct) \S+|SPILLOVER_\S+ ", "", command)
        print(f"| `{shown}` | {' | '.join(cells)} |", flush=True)
        if command.startswith("run"):
            pages = [list(page_times(*pair)) for pair in zip(folders, channels, strict=True)]
    print("\n| Route (first / later, ms) | Small | Large | Ten times |\n|---|--:|--:|--:|")
    for route, *cells in zip(ROUTES, *pages, strict=False) if pages else ():
        print(f"| `{route}` | {' | '.join(cells)} |")
    if not only or "demo" in only:
        began = time.perf_counter()
        with serving("demo --port 0 --no-browser", root):
            print(f"\n`demo` serves its network after {time.perf_counter() - began:.0f} s")


def limits(folder: Path, stream: pl.DataFrame) -> None:
    print("| Case | Wall s / CPU s / peak MB |\n|---|--:|")
    for channels, days in ((162, 180), (1620, 28)):
        (scored := inputs.scored(channels, days, SEED)).write_csv(folder / "scored.csv")
        case = f"`analyze`: {channels:,} channels, {days} days, {len(scored):,} scored messages"
        print(f"| {case} | {timed('analyze scored.csv --out out', folder)} |", flush=True)
    inputs.with_distinct_texts(inputs.scored(162, 180, SEED), stream["text"], SEED).write_csv(folder / "texts.csv")
    case = "`analyze --no-constructs`: the first, with a different text in each message"
    print(f"| {case} | {timed('analyze texts.csv --out out --no-constructs', folder)} |", flush=True)
    inputs.write_telegram_export(stream["text"].sample(1000, seed=SEED), folder / "result.json", 2000)
    for command in (
        "score result.json --out exported.csv",
        "ingest file result.json",
        "analyze result.json --out out --no-constructs",
        "analyze result.json --out out",
    ):
        print(f"| `{command}`: 2 GB, 1,000 distinct texts | {timed(command, folder)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("stream", type=Path)
    parser.add_argument("--only", nargs="+", default=[], help="the commands that hold any of these words")
    parser.add_argument("--limits", action="store_true")
    options = parser.parse_args()
    stream = read_messages([options.stream])[0].select("channel", "id", "time", "text").drop_nulls()
    with TemporaryDirectory() as folder:
        if options.limits:
            limits(Path(folder), stream)
        else:
            table(Path(folder), stream, options.only)


if __name__ == "__main__":
    main()
