-- For each possible key: how often two rows of one value agree in class, and how often rows of neighbouring values do.
-- Both are covariances of the rows' class indicators, so both are 0 where the key says nothing of the class.
WITH sqlnb_classes AS (
  SELECT y, n_class, n_class / SUM(n_class) OVER () AS prior_share
  FROM (SELECT y, SUM(n) AS n_class FROM $sample GROUP BY y) AS sqlnb_sizes
),
sqlnb_chance AS (
  SELECT SUM(n_class) AS total, SUM(prior_share * prior_share) AS chance FROM sqlnb_classes
),
sqlnb_cells AS (
  SELECT sqlnb_feature, sqlnb_amount, y, SUM(n) AS n_cell
  FROM $entries
  WHERE sqlnb_amount IS NOT NULL
  GROUP BY sqlnb_feature, sqlnb_amount, y
),
sqlnb_repeated AS (
  SELECT sqlnb_feature, sqlnb_amount, n, ROW_NUMBER() OVER (PARTITION BY sqlnb_feature ORDER BY sqlnb_amount) AS place
  FROM (
    SELECT sqlnb_feature, sqlnb_amount, SUM(n_cell) AS n FROM sqlnb_cells GROUP BY sqlnb_feature, sqlnb_amount
  ) AS sqlnb_sizes
  WHERE n > 1
),
sqlnb_shares AS (
  SELECT v.sqlnb_feature, v.place, v.n, c.y, c.n_cell / v.n AS class_share, (c.n_cell - 1) / (v.n - 1) AS among_others
  FROM sqlnb_repeated AS v
  JOIN sqlnb_cells AS c ON c.sqlnb_feature = v.sqlnb_feature AND c.sqlnb_amount = v.sqlnb_amount
),
sqlnb_values AS (
  SELECT c.sqlnb_feature, c.place, c.n,
    SUM(c.class_share * c.among_others) AS within_value,
    COALESCE(SUM(c.class_share * b.class_share), 0) AS with_neighbour,
    SUM(c.class_share * k.prior_share) AS with_any
  FROM sqlnb_shares AS c
  JOIN sqlnb_classes AS k ON k.y = c.y
  LEFT JOIN sqlnb_shares AS b ON b.sqlnb_feature = c.sqlnb_feature AND b.y = c.y AND b.place = c.place - 1
  GROUP BY c.sqlnb_feature, c.place, c.n
),
sqlnb_covariances AS (
  SELECT sqlnb_feature, n, within_value, total, chance,
    within_value - 2 * with_any + chance AS own,
    with_neighbour - with_any - LAG(with_any) OVER (PARTITION BY sqlnb_feature ORDER BY place) + chance AS nearby
  FROM sqlnb_values
  CROSS JOIN sqlnb_chance
)
SELECT
  sqlnb_feature,
  MIN(total),
  COUNT(*),
  SUM(n),
  SUM(n * (n - 1)),
  SUM(n * (1 - within_value)) / MIN(1 - chance),
  SUM(n * own) / MIN(1 - chance),
  COALESCE(SUM(n * nearby), 0) / MIN(1 - chance),
  SQRT(SUM(n * n * own * own)) / MIN(1 - chance)
FROM sqlnb_covariances
WHERE n <= $largest * total AND chance < 1
GROUP BY sqlnb_feature
