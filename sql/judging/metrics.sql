-- One row for the whole model. Of two classes the positive one is described; of more, each counts equally.
-- The baseline is the accuracy of always answering the commonest class of these rows.
SELECT
  LEAST(SUM(n_right) / SUM(n), 1) AS accuracy,
  COALESCE(AVG(CASE WHEN $described THEN class_precision END), 0) AS precision,
  COALESCE(AVG(CASE WHEN $described THEN class_recall END), 0) AS recall,
  COALESCE(AVG(CASE WHEN $described THEN f1_score END), 0) AS f1_score,
  SUM(loss) / SUM(n) AS log_loss,
  AVG(CASE WHEN $described THEN roc_auc END) AS roc_auc,
  CAST(SUM(n_rows) AS BIGINT) AS n_rows,
  MAX(n) / SUM(n) AS baseline_accuracy
FROM $classes
HAVING $usable
