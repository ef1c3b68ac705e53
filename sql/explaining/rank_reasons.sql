-- Each row's contributions, from the one that speaks most for the prediction.
SELECT *,
  ROW_NUMBER() OVER (PARTITION BY sqlnb_row_id ORDER BY sqlnb_contribution DESC, sqlnb_reason) AS sqlnb_rank
FROM $contributions
