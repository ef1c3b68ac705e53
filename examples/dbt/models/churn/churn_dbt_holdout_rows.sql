-- Written by sqlnb. To change it, export again. Checksum: 3df6e196fc52
-- A fifth of the training rows, chosen by a hash of their values, to judge the model by.
{{ config(materialized='table') }}

SELECT
  sqlnb_source."contract",
  sqlnb_source."support_calls",
  sqlnb_source."autopay",
  sqlnb_source."churned"
FROM (
  SELECT
    *
  FROM (
    SELECT
      sqlnb_source.*,
      CAST(HASH(
        HASH(
          sqlnb_source."autopay",
          sqlnb_source."churned",
          sqlnb_source."contract",
          sqlnb_source."support_calls"
        )
      ) >> 2 AS BIGINT) + ROW_NUMBER() OVER (
        PARTITION BY CAST(HASH(
          HASH(
            sqlnb_source."autopay",
            sqlnb_source."churned",
            sqlnb_source."contract",
            sqlnb_source."support_calls"
          )
        ) >> 2 AS BIGINT)
        ORDER BY CAST(HASH(
          HASH(
            sqlnb_source."autopay",
            sqlnb_source."churned",
            sqlnb_source."contract",
            sqlnb_source."support_calls"
          )
        ) >> 2 AS BIGINT) ASC
      ) AS sqlnb_draw
    FROM {{ ref('customers') }} AS sqlnb_source
  ) AS sqlnb_source
  WHERE
    sqlnb_draw % 5 = 0
) AS sqlnb_source
