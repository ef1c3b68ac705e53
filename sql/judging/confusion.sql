-- How many rows have each pair of actual and predicted class, and their log-loss.
-- Probabilities are kept a machine epsilon away from 0 and 1, as in scikit-learn, so that one row can't cost infinity.
SELECT
  actual,
  unseen,
  predicted,
  COUNT(*) AS n_rows,
  SUM($weight) AS n,
  SUM(-$weight * LN(LEAST(GREATEST($probability, $epsilon), 1 - $epsilon))) AS loss
FROM $judged
GROUP BY actual, unseen, predicted
