-- Written by sqlnb. To change it, export again. Checksum: 61a69b279553
-- Whether the counts make a model. If one of its tests fails, dbt build scores nothing.
{{ config(materialized='table') }}

/* The guards that Python applies to new counts, as one row. */
/* Each is TRUE where it holds and NULL where it doesn't, which is the form that dbt's own not_null test reads. */
SELECT
  CAST(COALESCE(SUM(n_rows), 0) AS BIGINT) AS "training_rows",
  COUNT(*) AS "classes",
  MIN(CASE WHEN NOT class COLLATE C IN ('no', 'yes') THEN class END) AS "new_class",
  CASE WHEN COUNT(*) > 0 THEN TRUE END AS "has_training_rows",
  CASE WHEN COUNT(*) <> 1 THEN TRUE END AS "has_rival_classes",
  CASE
    WHEN COUNT(CASE WHEN NOT class COLLATE C IN ('no', 'yes') THEN 1 END) = 0
    THEN TRUE
  END AS "knows_every_class"
FROM {{ ref('churn_dbt_counts') }}
WHERE
  feature COLLATE C = 'churned' AND NOT class IS NULL
