-- Each class that a row has or is given, against the rest. A ratio of nothing to nothing is 0, as in scikit-learn.
-- A label that training never saw has probability 0 in every row, so all its ranks tie.
-- Sums that are taken in different orders round differently, which must not carry a share past 1.
WITH sqlnb_margins AS (
  SELECT actual AS class_no, unseen, n_rows, n, loss, 0 AS n_predicted,
    CASE WHEN actual = predicted THEN n ELSE 0 END AS n_right
  FROM $confusion
  UNION ALL
  SELECT predicted, NULL, 0, 0, 0, n, 0 FROM $confusion
),
sqlnb_class_totals AS (
  SELECT class_no, unseen, CAST(SUM(n_rows) AS BIGINT) AS n_rows, CAST(SUM(n) AS DOUBLE) AS n, SUM(loss) AS loss,
    CAST(SUM(n_predicted) AS DOUBLE) AS n_predicted, CAST(SUM(n_right) AS DOUBLE) AS n_right
  FROM sqlnb_margins
  GROUP BY class_no, unseen
)
SELECT
  t.*,
  LEAST(COALESCE(n_right / NULLIF(n_predicted, 0), 0), 1) AS class_precision,
  LEAST(COALESCE(n_right / NULLIF(n, 0), 0), 1) AS class_recall,
  LEAST(2 * n_right / (n + n_predicted), 1) AS f1_score,
  CASE WHEN unseen IS NOT NULL THEN 0.5 WHEN a.roc_auc > 1 THEN 1 WHEN a.roc_auc < 0 THEN 0 ELSE a.roc_auc END AS roc_auc
FROM sqlnb_class_totals AS t
LEFT JOIN $areas AS a ON a.class_no = t.class_no
