"""Missing values: a NULL gives no evidence, so an animal is judged on what is known about it."""

import duckdb

import sqlnb

con = duckdb.connect()
con.execute("""
    CREATE TABLE animals AS
    SELECT animal, i < swims AS swims, i < wings AS wings, i < green AS green, i < teeth AS dangerous_teeth
    FROM (VALUES ('Parrot', 50, 500, 400, 0), ('Dog', 450, 0, 0, 500), ('Fish', 500, 0, 100, 50))
        AS t(animal, swims, wings, green, teeth),
        range(500) AS each(i)
""")
model = sqlnb.fit(con, "animals", target="animal", alpha=0, tune=False)
sightings = model.predict_proba("""
    FROM (VALUES (true, NULL, true, NULL), (true, NULL, true, true)) AS t(swims, wings, green, dangerous_teeth)
""")
print(sightings)
