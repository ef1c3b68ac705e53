-- How the picked rows repeat, and how often the same values come with different classes.
WITH sqlnb_patterns AS (
  SELECT *, SUM(weight) OVER (PARTITION BY pattern) AS together, COUNT(*) OVER (PARTITION BY pattern) AS classes
  FROM $picked
)
SELECT
  COUNT(*),
  MIN(priority),
  SUM(weight),
  SUM(weight) / SUM(copies),
  MIN(weight),
  EXP(AVG(LN(weight))),
  MAX(CASE WHEN weight = ROUND(weight) THEN 0 ELSE 1 END),
  COALESCE(SUM(CASE WHEN classes > 1 THEN weight END) / SUM(CASE WHEN together > 1 OR classes > 1 THEN weight END), 0)
FROM sqlnb_patterns
