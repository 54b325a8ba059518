"""One slice through IDTxl, as a script: it runs in IDTxl's own environment, where spillover need not be installed.

The request is JSON on standard input. The answer goes to the file named on the command line, since IDTxl prints.
"""

import json
import sys
from pathlib import Path
from typing import Any


def analyse(request: dict[str, Any]) -> list[list[int]]:
    """Rows of source, target and lag."""
    import numpy as np
    from idtxl.data import Data
    from idtxl.multivariate_te import MultivariateTE

    np.random.seed(request["seed"])
    data = Data(np.array(request["values"]), dim_order="ps", seed=request["seed"])
    rows = []
    for target in request["targets"]:
        results = MultivariateTE().analyse_single_target(dict(request["settings"]), data, target)
        selected = results.get_single_target(target, fdr=False)["selected_vars_sources"]
        rows += [[int(source), target, int(lag)] for source, lag in selected]
    return rows


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(analyse(json.load(sys.stdin))))
