"""Train from a frequency table: each row stands for `shoppers` people."""

import duckdb

import sqlnb

con = duckdb.connect()
# Naive Bayes uses only each column's totals, so any table with these totals gives this model.
# Browser: 200 in all, 200 visited, 75 alone. Easy Sale: 350, 150, 250. Big Sale: 120, 60, 0.
con.execute("""
    CREATE TABLE visits AS FROM (VALUES
        ('Browser', true, true, 75), ('Browser', true, false, 125),
        ('Easy Sale', true, true, 150), ('Easy Sale', false, true, 100), ('Easy Sale', false, false, 100),
        ('Big Sale', true, false, 60), ('Big Sale', false, false, 60)
    ) AS t(kind, visited_other_department, came_alone, shoppers)
""")
shopper = "SELECT true AS visited_other_department, true AS came_alone"

# Nobody who made a big purchase came alone. Without smoothing that rules the class out; with it, it is only unlikely.
unsmoothed, smoothed = (
    sqlnb.fit(con, "visits", target="kind", weight="shoppers", alpha=alpha, tune=False).predict_proba(shopper, keep=[])
    for alpha in (0, 1)
)
print(unsmoothed, smoothed, sep="\n\n")
