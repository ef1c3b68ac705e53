-- Written by sqlnb. To change it, export again. Checksum: 04c9576f8636
-- The training rows that are set aside to judge the model by. Rows that belong together stay so.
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
      sqlnb_source."contract",
      sqlnb_source."support_calls",
      sqlnb_source."autopay",
      sqlnb_source."churned",
      CAST(HASH(
        HASH(
          sqlnb_source."autopay",
          CAST(sqlnb_source."churned" AS TEXT) COLLATE C,
          CAST(sqlnb_source."contract" AS TEXT) COLLATE C,
          sqlnb_source."support_calls"
        )
      ) >> 2 AS BIGINT) + ROW_NUMBER() OVER (
        PARTITION BY CAST(HASH(
          HASH(
            sqlnb_source."autopay",
            CAST(sqlnb_source."churned" AS TEXT) COLLATE C,
            CAST(sqlnb_source."contract" AS TEXT) COLLATE C,
            sqlnb_source."support_calls"
          )
        ) >> 2 AS BIGINT)
        ORDER BY CAST(HASH(
          HASH(
            sqlnb_source."autopay",
            CAST(sqlnb_source."churned" AS TEXT) COLLATE C,
            CAST(sqlnb_source."contract" AS TEXT) COLLATE C,
            sqlnb_source."support_calls"
          )
        ) >> 2 AS BIGINT) ASC NULLS LAST
      ) AS sqlnb_draw
    FROM {{ ref('customers') }} AS sqlnb_source
  ) AS sqlnb_source
  WHERE
    (sqlnb_draw % 5) = 0
) AS sqlnb_source
