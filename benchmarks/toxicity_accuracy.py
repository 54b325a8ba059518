"""The toxicity scorer's accuracy and false alarms on labelled sets, beside toxic-bert's on the same rows.

python -m benchmarks.toxicity_accuracy FOLDER [--peer-rows N]

FOLDER holds NAME.csv.gz files with the columns text, label and lang. HateCheck's also have `functionality`.
"""

import argparse
from pathlib import Path

import polars as pl

from spillover.runtime.toxicity import as_text
from spillover.scoring.toxicity import Scorer, load_scorer
from spillover.scoring.toxicity.evaluation import measure
from spillover.settings import load_settings

PEER = "unitary/toxic-bert"
_NAMES_A_GROUP = pl.col("functionality").is_in(["ident_neutral_nh", "ident_pos_nh"])


def scored(rows: pl.DataFrame, scorer: Scorer) -> pl.DataFrame:
    return rows.with_columns(scorer.score(rows["text"])["toxicity"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer-rows", type=int, default=1000, help="of each set and language, for the comparison")
    options = parser.parse_args()
    ours, peer = load_scorer(load_settings()), load_scorer(load_settings(toxicity={"model": PEER}))
    whole, compared, named = [], [], []
    for path in sorted(options.folder.glob("*.csv.gz")):
        rows, name = pl.read_csv(path, infer_schema_length=None), path.name.removesuffix(".csv.gz")
        whole.append({"set": name, **measure(scored(rows, ours))})
        for (language,), part in rows.sort("lang", maintain_order=True).partition_by("lang", as_dict=True).items():
            sample = part.sample(min(options.peer_rows, len(part)), seed=0)
            aucs = {"all rows": (part, ours), "sample": (sample, ours), "toxic-bert": (sample, peer)}
            compared.append({"set": f"{name} {language}", **{k: measure(scored(*v))["auc"] for k, v in aucs.items()}})
            if "functionality" in part.columns:
                names, harmless = part.filter(_NAMES_A_GROUP), sample.filter(pl.col("label") == 0)
                cases = {
                    "names a group": (names, ours),
                    "names: toxic-bert": (names, peer),
                    "all harmless": (harmless, ours),
                    "all: toxic-bert": (harmless, peer),
                }
                named.append(
                    {"language": language, **{k: measure(scored(*v))["false_alarms"] for k, v in cases.items()}}
                )
    print(f"Model {ours.version}")
    for title, table in (("Each set", whole), ("AUC", compared), ("HateCheck's harmless cases above 0.5", named)):
        print(f"\n{title}\n{as_text(pl.DataFrame(table))}" if table else "")


if __name__ == "__main__":
    main()
