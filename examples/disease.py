"""Bayes' rule: 3% of people are ill, and a test is right 99% of the time either way."""

import duckdb

import sqlnb

con = duckdb.connect()
con.execute("""
    CREATE TABLE screening AS FROM (VALUES
        (true, 'positive', 297), (true, 'negative', 3), (false, 'positive', 97), (false, 'negative', 9603)
    ) AS t(ill, test, people)
""")
model = sqlnb.fit(con, "screening", target="ill", weight="people", alpha=0, tune=False)
after_a_positive_test = model.predict_proba("SELECT 'positive' AS test")
print(after_a_positive_test)
