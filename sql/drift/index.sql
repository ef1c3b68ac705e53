-- Each feature's stability index, less what chance could explain. 0.1 and 0.25 are the customary limits.
WITH sqlnb_indexes AS (
  SELECT feature, SUM(GREATEST(raw_index - chance, 0)) AS stability_index, SUM(raw_index) AS raw_index,
    MAX(unseen_share) AS unseen_share
  FROM $parts
  GROUP BY feature
)
SELECT
  t.feature,
  i.stability_index,
  CASE
    WHEN i.stability_index >= 0.25 THEN 'major shift'
    WHEN i.stability_index >= 0.1 THEN 'moderate shift'
    WHEN i.stability_index >= 0 THEN 'stable'
  END AS status,
  i.unseen_share,
  t.new_missing AS null_share,
  t.old_missing AS training_null_share,
  i.raw_index
FROM $totals AS t
LEFT JOIN sqlnb_indexes AS i ON i.feature = t.feature
WHERE t.aspect = 'rows'
ORDER BY i.stability_index DESC, i.raw_index DESC, t.feature
