-- The training rows as one row: how many they are, each class's share, and the uncertainty about a row's class.
SELECT SUM(n) AS n, SUM(n_rows) AS n_rows, -SUM(share * LN(share)) AS entropy,
  SUM(CASE WHEN class = $label THEN share ELSE 0 END) AS $share
FROM (SELECT class, n, n_rows, n / SUM(n) OVER () AS share FROM $priors) AS sqlnb_class_counts
