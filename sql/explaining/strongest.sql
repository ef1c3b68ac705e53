-- Each row's strongest contributions, in words. Adding a million drops the last digits, on which engines differ.
SELECT *, $reason AS sqlnb_reason
FROM (
  SELECT *,
    ROW_NUMBER() OVER (
      PARTITION BY $among ORDER BY sqlnb_contribution + 1000000 DESC, sqlnb_factor, sqlnb_item_key
    ) AS sqlnb_rank
  FROM $totals
) AS sqlnb_ranked
WHERE sqlnb_rank <= $count
