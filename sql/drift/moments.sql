-- For a Gaussian feature, the index between two normal curves: the squared shift of the mean in standard deviations,
-- plus half the squared log-ratio of the variances. Long tails make a variance erratic, so its allowance grows with
-- the new numbers' range, in their standard deviations. Where they are all equal, only the mean can tell.
WITH sqlnb_shifts AS (
  SELECT o.feature, 1 / GREATEST(o.n, o.n_rows) + 1 / GREATEST(c.n, c.n_rows) AS noise, ABS(c.mean - o.mean) AS gap,
    GREATEST(SQRT(o.variance), 1e-9 * ABS(o.mean), 1e-45) AS old_spread,
    GREATEST(SQRT(c.variance), 1e-9 * ABS(o.mean), 1e-45) AS new_spread, s.span
  FROM $old AS o
  JOIN $new AS c ON c.feature = o.feature
  JOIN $spans AS s ON s.feature = o.feature
)
SELECT feature, POWER(LEAST(gap / old_spread, 10), 2) AS raw_index, 16 * noise AS chance, 0 AS unseen_share
FROM sqlnb_shifts
UNION ALL
SELECT feature, 2 * POWER(LEAST(ABS(LN(new_spread / old_spread)), 1.25), 2),
  GREATEST(15 * POWER(LEAST(span / new_spread, 1e6), 2), 200) * noise, 0
FROM sqlnb_shifts
WHERE span > 0
