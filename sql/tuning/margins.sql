-- For each row and each wrong class, the rival: every slot's evidence for the rival less that for the true class.
WITH sqlnb_wide AS (
  SELECT row_id, y, SUM(CASE WHEN slot = $slot THEN evidence ELSE 0 END) AS $name FROM $evidence GROUP BY row_id, y
)
SELECT p.row_id, p.y, p.rival, p.w, p.held, $known, COALESCE($for_rival, 0) - COALESCE($for_truth, 0) AS $name
FROM $pairs AS p
LEFT JOIN sqlnb_wide AS rival ON rival.row_id = p.row_id AND rival.y = p.rival
LEFT JOIN sqlnb_wide AS truth ON truth.row_id = p.row_id AND truth.y = p.y
