-- The biases as a row of the logprobs table, so that scoring reads one table. Its value names the spec.
SELECT $target AS feature, $stamp AS value, CAST(1 AS DOUBLE) AS weight,
  COALESCE(MIN(CASE WHEN class = $label THEN bias END), $impossible) AS $logprob
FROM $priors
