"""The paper's recipe through IDTxl (Wollstadt et al. 2019), which the user installs.

IDTxl starts a Java machine and has version needs of its own, so it runs in a process of its own, under
`estimation.idtxl_python`.
"""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from spillover.errors import SpilloverError
from spillover.estimation.method import Findings, Spread, serially
from spillover.estimation.paper.recipe import follow_recipe
from spillover.estimation.paper.selection import ALPHA_FINAL, ALPHA_SELECT
from spillover.estimation.series import BIN_MINUTES, Series
from spillover.settings import EstimationSettings


def find_edges(
    series: Series,
    settings: EstimationSettings,
    spread: Spread = serially,
    standing: frozenset[tuple[str, str]] | None = None,
) -> Findings:
    """As `paper`, but IDTxl gives no signs, so an edge has one only where its effect is clear."""
    return follow_recipe(series, settings, spread, transfers)


def transfers(
    settings: EstimationSettings, values: NDArray[np.float32], targets: Sequence[int] | None = None
) -> NDArray[np.intp]:
    """The source variables that IDTxl selects in a slice, for these targets or all: source, target, lag, and 0."""
    lags = settings.max_lag_minutes // BIN_MINUTES
    request = {
        "values": values.tolist(),
        "targets": list(range(len(values)) if targets is None else targets),
        "seed": settings.seed % 2**32,
        "settings": {
            "cmi_estimator": "JidtGaussianCMI",
            "min_lag_sources": 1,
            "max_lag_sources": lags,
            "max_lag_target": lags,
            "n_perm_max_stat": 200,
            **{f"n_perm_{test}": 500 for test in ("min_stat", "omnibus", "max_seq")},
            **{f"alpha_{test}": ALPHA_SELECT for test in ("max_stat", "min_stat")},
            **{f"alpha_{test}": ALPHA_FINAL for test in ("omnibus", "max_seq")},
            "verbose": False,
        },
    }
    rows = _ask(Path(settings.idtxl_python or sys.executable).expanduser(), json.dumps(request))
    return np.array([[*row, 0] for row in rows], np.intp).reshape(-1, 4)


def _ask(python: Path, request: str) -> list[list[int]]:
    # IDTxl imports mpi4py, which would start MPI and listen on a network address. We use none of it.
    variables = os.environ | {"MPI4PY_RC_INITIALIZE": "0"}
    with TemporaryDirectory() as folder:
        answer = Path(folder, "answer.json")
        command = [python, Path(__file__).with_name("worker.py"), answer]
        try:
            run = subprocess.run(command, input=request, env=variables, capture_output=True, errors="replace")
        except OSError as error:
            raise _failure(python, str(error)) from None
        if run.returncode or not answer.exists():
            raise _failure(python, run.stderr.strip().rpartition("\n")[2] or f"exit status {run.returncode}")
        rows: list[list[int]] = json.loads(answer.read_text())
        return rows


def _failure(python: Path, cause: str) -> SpilloverError:
    return SpilloverError(
        f"IDTxl did not run under {python} ({cause}). Install it and Java in an environment of their own, and set "
        "SPILLOVER_ESTIMATION__IDTXL_PYTHON to that environment's Python. `--method paper` needs neither."
    )
