-- For each candidate grid, how far the model's mistakes gather in its cells (a score test), and how far they would by
-- chance. Only the products of different `parts` of the mistakes count, so one row or one group can't vouch for itself.
SELECT term,
  SUM((residual * residual - squares) / (squares + $damping)) / 2 AS gain,
  SQRT(SUM(POWER(squares / (squares + $damping), 2)) / 2) AS noise
FROM (
  SELECT term, SUM(residual) AS residual, SUM(square) AS squares FROM $parts GROUP BY term, cell, target
) AS sqlnb_cell_sums
GROUP BY term
