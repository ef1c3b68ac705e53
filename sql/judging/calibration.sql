-- Rows in equally wide bins of probability: what the model said, beside how often it came true.
WITH sqlnb_claims AS (
  SELECT GREATEST(CEIL($probability * $bins), 1) AS bin, $probability AS probability, $weight AS weight,
    CASE WHEN actual = $claimed THEN $weight ELSE 0 END AS hit
  FROM $judged
)
SELECT
  CAST(bin - 1 AS DOUBLE) / $bins AS bin_low,
  CAST(bin AS DOUBLE) / $bins AS bin_high,
  LEAST(SUM(weight * probability) / SUM(weight), 1) AS mean_probability,
  LEAST(CAST(SUM(hit) AS DOUBLE) / SUM(weight), 1) AS observed_share,
  COUNT(*) AS n_rows
FROM sqlnb_claims
WHERE $usable
GROUP BY bin
ORDER BY bin
