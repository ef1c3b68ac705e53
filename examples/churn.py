"""Train on synthetic customers, and score synthetic prospects with the reasons for each answer."""

from pathlib import Path

import duckdb

import sqlnb

here = Path(__file__).parent
con = duckdb.connect()
model = sqlnb.fit(con, here / "customers.csv", target="churned")
print(model, end="\n\n")
print(model.predict(here / "prospects.csv", keep=["customer_id"], reasons=2))
