-- How the values of each column repeat. Every value is a number: a text is known by its hash.
WITH sqlnb_values AS (
  SELECT sqlnb_feature, sqlnb_amount, CAST(COUNT(*) AS DOUBLE) AS n FROM $entries GROUP BY sqlnb_feature, sqlnb_amount
)
SELECT
  sqlnb_feature,
  SUM(n),
  COUNT(sqlnb_amount),
  SUM(CASE WHEN n > 1 AND sqlnb_amount IS NOT NULL THEN 1 ELSE 0 END),
  SUM(CASE WHEN n > 1 AND sqlnb_amount IS NOT NULL THEN n ELSE 0 END),
  SUM(n * (n - 1)),
  COALESCE(MIN(sqlnb_amount), 0),
  COALESCE(MAX(sqlnb_amount), 0)
FROM sqlnb_values
GROUP BY sqlnb_feature
