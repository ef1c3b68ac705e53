"""The default fit and scoring on real tables, beside boosted trees' defaults, from the same tables in a DuckDB file.

FOLDER is the one that accuracy.py reads. Both fit the training rows and score the test rows. sqlnb writes prediction
and confidence to a table, with a new model each time, so that its query is built within the time. The peer writes
nothing back.
"""

import argparse
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from accuracy import quality
from boosting import Boosting
from harness import best, database, print_head, print_machine, print_row, times

import sqlnb


def compare(con: Any, name: str, library: str, repeat: int) -> tuple[float, float]:
    models, peer = [], Boosting(con, library)
    our_fit = best(lambda: models.append(sqlnb.fit(con, "train", target="label")), repeat)
    model = models[0]
    our_score = best(lambda: models.pop().predict("test", keep=[]).to_table("scores", replace=True), repeat)
    their_fit, their_score = best(lambda: peer.fit("train"), repeat), best(lambda: peer.predict_proba("test"), repeat)

    rows = model.predict_proba("test", keep=["label"]).df()
    ours = quality(rows["label"], model.classes, rows.iloc[:, 3:].to_numpy())[1]
    theirs = quality(con.table("test").df()["label"], peer.classes, peer.predict_proba("test"))[1]
    size = f"{con.table('train').shape[0]:,}"
    ratios = times(their_fit, our_fit), times(their_score, our_score)
    print_row(name, size, *ratios, our_fit, their_fit, our_score, their_score, f"{ours:.4f}", f"{theirs:.4f}")
    return their_fit / our_fit, their_score / our_score


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--only", nargs="+", default=["business"], help="some of the folders, or of the data sets")
    parser.add_argument("--peer", choices=["lightgbm", "catboost"], default="lightgbm")
    parser.add_argument("--repeat", type=int, default=3, help="take the best of this many runs")
    options = parser.parse_args()
    print_machine(options.peer)
    seconds = "our fit, s", "theirs", "our score, s", "theirs"
    print_head("table", "training rows", "fit", "score", *seconds, "our log-loss", "theirs")
    speed_ups = []
    for path in sorted(options.folder.glob("*/*.parquet")):
        if {path.parent.name, path.stem} & set(options.only):
            with database(path.stem, f"FROM '{path}'") as con:
                for split in ("train", "test"):
                    con.execute(f"CREATE TABLE {split} AS SELECT * EXCLUDE (split) FROM data WHERE split = '{split}'")
                con.execute("CHECKPOINT")
                speed_ups.append(compare(con, path.stem, options.peer, options.repeat))
    means = (times(geometric_mean(each), 1) for each in zip(*speed_ups, strict=True))
    print_row("geometric mean", "", *means, *[""] * 6)
