-- The area under each class's ROC curve for rows without weights, from the sum of the class's ranks (Mann and
-- Whitney), which takes only a sort. Tied rows have the middle of their first and last rank.
SELECT class_no,
  (SUM(hit * first_rank) + ROUND(SUM(hit * last_share) * COUNT(*)) - SUM(hit) * (SUM(hit) + 1))
    / NULLIF(2 * SUM(hit) * (COUNT(*) - SUM(hit)), 0) AS roc_auc
FROM (
  SELECT class_no, hit,
    RANK() OVER (PARTITION BY $apart ORDER BY probability) AS first_rank,
    CUME_DIST() OVER (PARTITION BY $apart ORDER BY probability) AS last_share
  FROM $chances
) AS sqlnb_ranks
GROUP BY class_no
