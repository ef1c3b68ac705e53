"""The default fit and scoring on real tables, beside boosted trees' defaults, from the same tables in a DuckDB file.

FOLDER is the one that accuracy.py reads. Both fit the training rows, then score all the rows, and the test rows alone.
sqlnb writes prediction and confidence to a table, from a model that has not scored yet, so that the time includes
building its query. The peer's times include fetching and encoding, and it writes nothing back.
"""

import argparse
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from accuracy import quality
from boosting import Boosting
from harness import best, database, print_head, print_machine, print_row, times

import sqlnb


def compare(con: Any, name: str, library: str, repeat: int) -> list[float]:
    models, peer = [], Boosting(con, library)

    def score(rows: str) -> None:
        models.pop().predict(rows, keep=[]).to_table("scores", replace=True)

    ours = [best(lambda: models.append(sqlnb.fit(con, "train", target="label")), repeat)]
    model = models[0]
    models += [sqlnb.fit(con, "train", spec=model.spec) for _ in range(repeat)]
    ours += [best(partial(score, rows), repeat) for rows in ("everything", "test")]
    theirs = [best(partial(peer.fit, "train"), repeat)]
    theirs += [best(partial(peer.predict_proba, rows), repeat) for rows in ("everything", "test")]

    scored = model.predict_proba("test", keep=["label"]).df()
    our_loss = quality(scored["label"], model.classes, scored.iloc[:, 3:].to_numpy())[1]
    their_loss = quality(con.table("test").df()["label"], peer.classes, peer.predict_proba("test"))[1]
    seconds = (f"{a:.2f} / {b:.2f}" for a, b in zip(ours[:2], theirs, strict=False))
    size = f"{con.table('everything').shape[0]:,}"
    print_row(name, size, *map(times, theirs, ours), *seconds, f"{our_loss:.4f} / {their_loss:.4f}")
    return [slower / faster for slower, faster in zip(theirs, ours, strict=True)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--only", nargs="+", default=["business"], help="some of the folders, or of the data sets")
    parser.add_argument("--peer", choices=["lightgbm", "catboost"], default="lightgbm")
    parser.add_argument("--repeat", type=int, default=3, help="take the best of this many runs")
    options = parser.parse_args()
    print_machine(options.peer)
    both = (f"{figure}, ours / theirs" for figure in ("fit s", "score s", "log-loss"))
    print_head("table", "rows", "fit", "score", "score the test rows", *both)
    speed_ups = []
    for path in sorted(options.folder.glob("*/*.parquet")):
        if {path.parent.name, path.stem} & set(options.only):
            with database(path.stem, f"FROM '{path}'") as con:
                for split in ("train", "test"):
                    con.execute(f"CREATE TABLE {split} AS SELECT * EXCLUDE (split) FROM data WHERE split = '{split}'")
                con.execute("CREATE TABLE everything AS SELECT * EXCLUDE (split) FROM data; CHECKPOINT")
                speed_ups.append(compare(con, path.stem, options.peer, options.repeat))
    means = (times(geometric_mean(each), 1) for each in zip(*speed_ups, strict=True))
    print_row("geometric mean", "", *means, *[""] * 3)
