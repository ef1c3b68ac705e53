-- Written by sqlnb. To change it, export again. Checksum: 4c3dee58a3ca
-- The scored rows, each with its most probable class and the probability of every class.
{{ config(materialized='table') }}

WITH sqlnb_read /* Read each column as the type it had in training */ AS (
  SELECT
    sqlnb_source.*,
    CASE
      WHEN REGEXP_FULL_MATCH(
        TYPEOF(sqlnb_source."age"),
        'U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|DOUBLE|FLOAT|DECIMAL\(.*\)'
      )
      THEN CAST(sqlnb_source."age" AS DOUBLE)
      WHEN REGEXP_FULL_MATCH(TYPEOF(sqlnb_source."age"), 'BOOLEAN')
      THEN CAST(CAST(sqlnb_source."age" AS INT) AS DOUBLE)
      ELSE CASE
        WHEN NOT NULLIF(TRIM(CAST(sqlnb_source."age" AS TEXT)), '') IS NULL
        AND TRY_CAST(NULLIF(TRIM(CAST(sqlnb_source."age" AS TEXT)), '') AS DOUBLE) IS NULL
        THEN CAST(ERROR(
          'Column ''age'' holds ' || COALESCE(CAST(NULLIF(TRIM(CAST(sqlnb_source."age" AS TEXT)), '') AS TEXT), 'NULL') || ', which is not a number.'
        ) AS DOUBLE)
        ELSE TRY_CAST(NULLIF(TRIM(CAST(sqlnb_source."age" AS TEXT)), '') AS DOUBLE)
      END
    END AS sqlnb_c0,
    CASE
      WHEN REGEXP_FULL_MATCH(TYPEOF(sqlnb_source."plan"), 'DOUBLE|FLOAT|DECIMAL\(.*\)')
      THEN CASE
        WHEN CAST(sqlnb_source."plan" AS DOUBLE) = FLOOR(CAST(sqlnb_source."plan" AS DOUBLE))
        AND ABS(CAST(sqlnb_source."plan" AS DOUBLE)) < 1e15
        THEN CAST(CAST(CAST(sqlnb_source."plan" AS DOUBLE) AS BIGINT) AS TEXT)
        WHEN ABS(CAST(sqlnb_source."plan" AS DOUBLE)) >= 1e-12
        AND ABS(CAST(sqlnb_source."plan" AS DOUBLE)) < 1e18
        THEN RTRIM(
          RTRIM(
            CAST(CAST(CAST(CAST(sqlnb_source."plan" AS DOUBLE) AS TEXT) AS DECIMAL(38, 18)) AS TEXT),
            '0'
          ),
          '.'
        )
        ELSE CAST(CAST(sqlnb_source."plan" AS DOUBLE) AS TEXT)
      END
      WHEN REGEXP_FULL_MATCH(TYPEOF(sqlnb_source."plan"), 'TIMESTAMP[\w ]*')
      THEN CAST(CAST(sqlnb_source."plan" AS TIMESTAMP) AS TEXT)
      ELSE CAST(sqlnb_source."plan" AS TEXT) COLLATE C
    END AS sqlnb_c1,
    CASE
      WHEN REGEXP_FULL_MATCH(TYPEOF(sqlnb_source."contract"), 'DOUBLE|FLOAT|DECIMAL\(.*\)')
      THEN CASE
        WHEN CAST(sqlnb_source."contract" AS DOUBLE) = FLOOR(CAST(sqlnb_source."contract" AS DOUBLE))
        AND ABS(CAST(sqlnb_source."contract" AS DOUBLE)) < 1e15
        THEN CAST(CAST(CAST(sqlnb_source."contract" AS DOUBLE) AS BIGINT) AS TEXT)
        WHEN ABS(CAST(sqlnb_source."contract" AS DOUBLE)) >= 1e-12
        AND ABS(CAST(sqlnb_source."contract" AS DOUBLE)) < 1e18
        THEN RTRIM(
          RTRIM(
            CAST(CAST(CAST(CAST(sqlnb_source."contract" AS DOUBLE) AS TEXT) AS DECIMAL(38, 18)) AS TEXT),
            '0'
          ),
          '.'
        )
        ELSE CAST(CAST(sqlnb_source."contract" AS DOUBLE) AS TEXT)
      END
      WHEN REGEXP_FULL_MATCH(TYPEOF(sqlnb_source."contract"), 'TIMESTAMP[\w ]*')
      THEN CAST(CAST(sqlnb_source."contract" AS TIMESTAMP) AS TEXT)
      ELSE CAST(sqlnb_source."contract" AS TEXT) COLLATE C
    END AS sqlnb_c2,
    CASE
      WHEN REGEXP_FULL_MATCH(
        TYPEOF(sqlnb_source."tenure_months"),
        'U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|DOUBLE|FLOAT|DECIMAL\(.*\)'
      )
      THEN CAST(sqlnb_source."tenure_months" AS DOUBLE)
      WHEN REGEXP_FULL_MATCH(TYPEOF(sqlnb_source."tenure_months"), 'BOOLEAN')
      THEN CAST(CAST(sqlnb_source."tenure_months" AS INT) AS DOUBLE)
      ELSE CASE
        WHEN NOT NULLIF(TRIM(CAST(sqlnb_source."tenure_months" AS TEXT)), '') IS NULL
        AND TRY_CAST(NULLIF(TRIM(CAST(sqlnb_source."tenure_months" AS TEXT)), '') AS DOUBLE) IS NULL
        THEN CAST(ERROR(
          'Column ''tenure_months'' holds ' || COALESCE(CAST(NULLIF(TRIM(CAST(sqlnb_source."tenure_months" AS TEXT)), '') AS TEXT), 'NULL') || ', which is not a number.'
        ) AS DOUBLE)
        ELSE TRY_CAST(NULLIF(TRIM(CAST(sqlnb_source."tenure_months" AS TEXT)), '') AS DOUBLE)
      END
    END AS sqlnb_c3,
    CASE
      WHEN REGEXP_FULL_MATCH(
        TYPEOF(sqlnb_source."monthly_fee"),
        'U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|DOUBLE|FLOAT|DECIMAL\(.*\)'
      )
      THEN CAST(sqlnb_source."monthly_fee" AS DOUBLE)
      WHEN REGEXP_FULL_MATCH(TYPEOF(sqlnb_source."monthly_fee"), 'BOOLEAN')
      THEN CAST(CAST(sqlnb_source."monthly_fee" AS INT) AS DOUBLE)
      ELSE CASE
        WHEN NOT NULLIF(TRIM(CAST(sqlnb_source."monthly_fee" AS TEXT)), '') IS NULL
        AND TRY_CAST(NULLIF(TRIM(CAST(sqlnb_source."monthly_fee" AS TEXT)), '') AS DOUBLE) IS NULL
        THEN CAST(ERROR(
          'Column ''monthly_fee'' holds ' || COALESCE(CAST(NULLIF(TRIM(CAST(sqlnb_source."monthly_fee" AS TEXT)), '') AS TEXT), 'NULL') || ', which is not a number.'
        ) AS DOUBLE)
        ELSE TRY_CAST(NULLIF(TRIM(CAST(sqlnb_source."monthly_fee" AS TEXT)), '') AS DOUBLE)
      END
    END AS sqlnb_c4,
    CASE
      WHEN REGEXP_FULL_MATCH(
        TYPEOF(sqlnb_source."support_calls"),
        'U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|DOUBLE|FLOAT|DECIMAL\(.*\)'
      )
      THEN CAST(sqlnb_source."support_calls" AS DOUBLE)
      WHEN REGEXP_FULL_MATCH(TYPEOF(sqlnb_source."support_calls"), 'BOOLEAN')
      THEN CAST(CAST(sqlnb_source."support_calls" AS INT) AS DOUBLE)
      ELSE CASE
        WHEN NOT NULLIF(TRIM(CAST(sqlnb_source."support_calls" AS TEXT)), '') IS NULL
        AND TRY_CAST(NULLIF(TRIM(CAST(sqlnb_source."support_calls" AS TEXT)), '') AS DOUBLE) IS NULL
        THEN CAST(ERROR(
          'Column ''support_calls'' holds ' || COALESCE(CAST(NULLIF(TRIM(CAST(sqlnb_source."support_calls" AS TEXT)), '') AS TEXT), 'NULL') || ', which is not a number.'
        ) AS DOUBLE)
        ELSE TRY_CAST(NULLIF(TRIM(CAST(sqlnb_source."support_calls" AS TEXT)), '') AS DOUBLE)
      END
    END AS sqlnb_c5,
    CASE
      WHEN REGEXP_FULL_MATCH(
        TYPEOF(sqlnb_source."autopay"),
        'U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|DOUBLE|FLOAT|DECIMAL\(.*\)'
      )
      THEN CASE
        WHEN (ABS(CAST(sqlnb_source."autopay" AS DOUBLE)) <= 1.7976931348623157e308)
        AND CASE CAST(sqlnb_source."autopay" AS DOUBLE) WHEN 1 THEN TRUE WHEN 0 THEN FALSE END IS NULL
        THEN CAST(ERROR(
          'Column ''autopay'' holds ' || COALESCE(CAST(sqlnb_source."autopay" AS TEXT), 'NULL') || ', which is not true or false, 1 or 0.'
        ) AS BOOLEAN)
        ELSE CASE CAST(sqlnb_source."autopay" AS DOUBLE) WHEN 1 THEN TRUE WHEN 0 THEN FALSE END
      END
      WHEN REGEXP_FULL_MATCH(TYPEOF(sqlnb_source."autopay"), 'BOOLEAN')
      THEN CAST(sqlnb_source."autopay" AS BOOLEAN)
      ELSE CASE
        WHEN NOT NULLIF(TRIM(CAST(sqlnb_source."autopay" AS TEXT)), '') IS NULL
        AND CASE
          WHEN LOWER(NULLIF(TRIM(CAST(sqlnb_source."autopay" AS TEXT)), '')) IN ('1', '1.0', 'true', 't', 'yes', 'y')
          THEN TRUE
          WHEN LOWER(NULLIF(TRIM(CAST(sqlnb_source."autopay" AS TEXT)), '')) IN ('0', '0.0', 'false', 'f', 'no', 'n')
          THEN FALSE
        END IS NULL
        THEN CAST(ERROR(
          'Column ''autopay'' holds ' || COALESCE(CAST(NULLIF(TRIM(CAST(sqlnb_source."autopay" AS TEXT)), '') AS TEXT), 'NULL') || ', which is not true or false, 1 or 0.'
        ) AS BOOLEAN)
        ELSE CASE
          WHEN LOWER(NULLIF(TRIM(CAST(sqlnb_source."autopay" AS TEXT)), '')) IN ('1', '1.0', 'true', 't', 'yes', 'y')
          THEN TRUE
          WHEN LOWER(NULLIF(TRIM(CAST(sqlnb_source."autopay" AS TEXT)), '')) IN ('0', '0.0', 'false', 'f', 'no', 'n')
          THEN FALSE
        END
      END
    END AS sqlnb_c6,
    CASE
      WHEN REGEXP_FULL_MATCH(TYPEOF(sqlnb_source."last_message"), 'DOUBLE|FLOAT|DECIMAL\(.*\)')
      THEN CASE
        WHEN CAST(sqlnb_source."last_message" AS DOUBLE) = FLOOR(CAST(sqlnb_source."last_message" AS DOUBLE))
        AND ABS(CAST(sqlnb_source."last_message" AS DOUBLE)) < 1e15
        THEN CAST(CAST(CAST(sqlnb_source."last_message" AS DOUBLE) AS BIGINT) AS TEXT)
        WHEN ABS(CAST(sqlnb_source."last_message" AS DOUBLE)) >= 1e-12
        AND ABS(CAST(sqlnb_source."last_message" AS DOUBLE)) < 1e18
        THEN RTRIM(
          RTRIM(
            CAST(CAST(CAST(CAST(sqlnb_source."last_message" AS DOUBLE) AS TEXT) AS DECIMAL(38, 18)) AS TEXT),
            '0'
          ),
          '.'
        )
        ELSE CAST(CAST(sqlnb_source."last_message" AS DOUBLE) AS TEXT)
      END
      WHEN REGEXP_FULL_MATCH(TYPEOF(sqlnb_source."last_message"), 'TIMESTAMP[\w ]*')
      THEN CAST(CAST(sqlnb_source."last_message" AS TIMESTAMP) AS TEXT)
      ELSE CAST(sqlnb_source."last_message" AS TEXT) COLLATE C
    END AS sqlnb_c7
  FROM {{ ref('prospects') }} AS sqlnb_source
), sqlnb_inputs /* Put each value in its level */ AS (
  SELECT
    sqlnb_rows.*
    EXCLUDE (sqlnb_c0, sqlnb_c1, sqlnb_c2, sqlnb_c3, sqlnb_c4, sqlnb_c5, sqlnb_c6, sqlnb_c7),
    CASE
      WHEN ABS(sqlnb_c0) < CAST(1e+100 AS DOUBLE)
      THEN sqlnb_c0
      WHEN ABS(sqlnb_c0) <= 1.7976931348623157e308
      THEN SIGN(sqlnb_c0) * CAST(1e+100 AS DOUBLE)
    END AS sqlnb_x0,
    sqlnb_c1 AS sqlnb_x1,
    sqlnb_c2 AS sqlnb_x2,
    CASE
      WHEN ABS(sqlnb_c3) <= 1.7976931348623157e308
      THEN CASE WHEN sqlnb_c3 < CAST(27.0e0 AS DOUBLE) THEN 1 ELSE 2 END
      ELSE 3
    END AS sqlnb_x3,
    CASE
      WHEN ABS(sqlnb_c3) < CAST(1e+100 AS DOUBLE)
      THEN sqlnb_c3
      WHEN ABS(sqlnb_c3) <= 1.7976931348623157e308
      THEN SIGN(sqlnb_c3) * CAST(1e+100 AS DOUBLE)
    END AS sqlnb_x4,
    CASE
      WHEN ABS(sqlnb_c4) <= 1.7976931348623157e308
      THEN CASE WHEN sqlnb_c4 < CAST(61.695e0 AS DOUBLE) THEN 1 ELSE 2 END
      ELSE 3
    END AS sqlnb_x5,
    CASE
      WHEN ABS(sqlnb_c4) < CAST(1e+100 AS DOUBLE)
      THEN sqlnb_c4
      WHEN ABS(sqlnb_c4) <= 1.7976931348623157e308
      THEN SIGN(sqlnb_c4) * CAST(1e+100 AS DOUBLE)
    END AS sqlnb_x6,
    CASE
      WHEN ABS(sqlnb_c5) <= 1.7976931348623157e308
      THEN CASE
        WHEN sqlnb_c5 < CAST(1.0e0 AS DOUBLE)
        THEN 1
        WHEN sqlnb_c5 < CAST(3.0e0 AS DOUBLE)
        THEN 2
        ELSE 3
      END
      ELSE 4
    END AS sqlnb_x7,
    CASE
      WHEN ABS(sqlnb_c5) < CAST(1e+100 AS DOUBLE)
      THEN sqlnb_c5
      WHEN ABS(sqlnb_c5) <= 1.7976931348623157e308
      THEN SIGN(sqlnb_c5) * CAST(1e+100 AS DOUBLE)
    END AS sqlnb_x8,
    COALESCE(CAST(sqlnb_c6 AS INT) + 1, 3) AS sqlnb_x9,
    sqlnb_c7 AS sqlnb_x10
  FROM sqlnb_read AS sqlnb_rows
), sqlnb_parameters /* The model's single numbers, as one row */ AS (
  SELECT
    COALESCE(
      MIN(
        CASE
          WHEN feature = 'churned' AND value = '(bias, spec c178659ee6cb)'
          THEN "logprob_no"
        END
      ),
      CAST(ERROR(
        'These model tables were made with another spec than this query. Export the query again.'
      ) AS DOUBLE)
    ) AS sqlnb_p0,
    COALESCE(
      MIN(
        CASE
          WHEN feature = 'churned' AND value = '(bias, spec c178659ee6cb)'
          THEN "logprob_yes"
        END
      ),
      CAST(ERROR(
        'These model tables were made with another spec than this query. Export the query again.'
      ) AS DOUBLE)
    ) AS sqlnb_p1,
    COALESCE(
      MIN(
        CASE
          WHEN feature = 'age' AND value = 'variance'
          THEN -0.5 * weight * LN("logprob_no")
        END
      ),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p2,
    COALESCE(
      MIN(
        CASE
          WHEN feature = 'age' AND value = 'variance'
          THEN -0.5 * weight / "logprob_no"
        END
      ),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p3,
    COALESCE(
      MIN(CASE WHEN feature = 'age' AND value = 'mean' THEN "logprob_no" END),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p4,
    COALESCE(
      MIN(
        CASE
          WHEN feature = 'age' AND value = 'variance'
          THEN -0.5 * weight * LN("logprob_yes")
        END
      ),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p5,
    COALESCE(
      MIN(
        CASE
          WHEN feature = 'age' AND value = 'variance'
          THEN -0.5 * weight / "logprob_yes"
        END
      ),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p6,
    COALESCE(
      MIN(CASE WHEN feature = 'age' AND value = 'mean' THEN "logprob_yes" END),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p7,
    COALESCE(
      MIN(
        CASE
          WHEN feature = 'tenure_months (2)' AND value = 'variance'
          THEN -0.5 * weight * LN("logprob_no")
        END
      ),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p8,
    COALESCE(
      MIN(
        CASE
          WHEN feature = 'tenure_months (2)' AND value = 'variance'
          THEN -0.5 * weight / "logprob_no"
        END
      ),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p9,
    COALESCE(
      MIN(CASE WHEN feature = 'tenure_months (2)' AND value = 'mean' THEN "logprob_no" END),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p10,
    COALESCE(
      MIN(
        CASE
          WHEN feature = 'tenure_months (2)' AND value = 'variance'
          THEN -0.5 * weight * LN("logprob_yes")
        END
      ),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p11,
    COALESCE(
      MIN(
        CASE
          WHEN feature = 'tenure_months (2)' AND value = 'variance'
          THEN -0.5 * weight / "logprob_yes"
        END
      ),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p12,
    COALESCE(
      MIN(
        CASE WHEN feature = 'tenure_months (2)' AND value = 'mean' THEN "logprob_yes" END
      ),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p13,
    COALESCE(
      MIN(
        CASE
          WHEN feature = 'monthly_fee (2)' AND value = 'variance'
          THEN -0.5 * weight * LN("logprob_no")
        END
      ),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p14,
    COALESCE(
      MIN(
        CASE
          WHEN feature = 'monthly_fee (2)' AND value = 'variance'
          THEN -0.5 * weight / "logprob_no"
        END
      ),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p15,
    COALESCE(
      MIN(CASE WHEN feature = 'monthly_fee (2)' AND value = 'mean' THEN "logprob_no" END),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p16,
    COALESCE(
      MIN(
        CASE
          WHEN feature = 'monthly_fee (2)' AND value = 'variance'
          THEN -0.5 * weight * LN("logprob_yes")
        END
      ),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p17,
    COALESCE(
      MIN(
        CASE
          WHEN feature = 'monthly_fee (2)' AND value = 'variance'
          THEN -0.5 * weight / "logprob_yes"
        END
      ),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p18,
    COALESCE(
      MIN(CASE WHEN feature = 'monthly_fee (2)' AND value = 'mean' THEN "logprob_yes" END),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p19,
    COALESCE(
      MIN(
        CASE
          WHEN feature = 'support_calls (2)' AND value = 'variance'
          THEN -0.5 * weight * LN("logprob_no")
        END
      ),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p20,
    COALESCE(
      MIN(
        CASE
          WHEN feature = 'support_calls (2)' AND value = 'variance'
          THEN -0.5 * weight / "logprob_no"
        END
      ),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p21,
    COALESCE(
      MIN(CASE WHEN feature = 'support_calls (2)' AND value = 'mean' THEN "logprob_no" END),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p22,
    COALESCE(
      MIN(
        CASE
          WHEN feature = 'support_calls (2)' AND value = 'variance'
          THEN -0.5 * weight * LN("logprob_yes")
        END
      ),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p23,
    COALESCE(
      MIN(
        CASE
          WHEN feature = 'support_calls (2)' AND value = 'variance'
          THEN -0.5 * weight / "logprob_yes"
        END
      ),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p24,
    COALESCE(
      MIN(
        CASE WHEN feature = 'support_calls (2)' AND value = 'mean' THEN "logprob_yes" END
      ),
      CAST(0.0e0 AS DOUBLE)
    ) AS sqlnb_p25
  FROM {{ ref('churn_dbt_logprobs') }}
  WHERE
    feature IN ('churned', 'age', 'tenure_months (2)', 'monthly_fee (2)', 'support_calls (2)')
), sqlnb_numbered AS MATERIALIZED (
  SELECT
    sqlnb_rows.*
    EXCLUDE (sqlnb_x0, sqlnb_x1, sqlnb_x2, sqlnb_x3, sqlnb_x4, sqlnb_x5, sqlnb_x6, sqlnb_x7, sqlnb_x8, sqlnb_x9, sqlnb_x10),
    sqlnb_x10,
    sqlnb_x0,
    sqlnb_x1,
    sqlnb_x2,
    sqlnb_x3,
    sqlnb_x4,
    sqlnb_x5,
    sqlnb_x6,
    sqlnb_x7,
    sqlnb_x8,
    sqlnb_x9,
    ROW_NUMBER() OVER () AS sqlnb_row_id
  FROM sqlnb_inputs AS sqlnb_rows
), sqlnb_entries /* One row for each feature of each input row */ AS (
  SELECT
    sqlnb_row_id,
    'last_message' AS sqlnb_feature,
    sqlnb_x10 AS sqlnb_value,
    CAST(1 AS DOUBLE) AS sqlnb_amount
  FROM sqlnb_numbered
), sqlnb_words /* Split each document into lower-case words */ AS (
  SELECT
    sqlnb_row_id,
    sqlnb_feature,
    sqlnb_value,
    sqlnb_amount,
    LIST_FILTER(
      STRING_SPLIT(
        REGEXP_REPLACE(
          REPLACE(
            REPLACE(
              LOWER(
                CASE
                  WHEN STRLEN(sqlnb_value) = LENGTH(sqlnb_value)
                  THEN sqlnb_value
                  ELSE REGEXP_REPLACE(REPLACE(NFC_NORMALIZE(sqlnb_value), 'ς', 'σ'), '[ぁ-ゖァ-ヺー㐀-䶿一-鿿豈-﫿𠀀-𲎯]', ' \0 ', 'g')
                END
              ),
              ', ',
              ' '
            ),
            '. ',
            ' '
          ),
          '[^\pL\pM\pN ぁ-ゖァ-ヺー㐀-䶿一-鿿豈-﫿𠀀-𲎯]+',
          ' ',
          'g'
        ),
        ' '
      ),
      LAMBDA sqlnb_word : sqlnb_word <> ''
    ) AS sqlnb_words
  FROM sqlnb_entries
), sqlnb_bags AS (
  SELECT
    sqlnb_row_id,
    sqlnb_feature,
    sqlnb_amount / SQRT(GREATEST(ARRAY_LENGTH(sqlnb_words), 1)) AS sqlnb_amount,
    sqlnb_words AS sqlnb_tokens
  FROM sqlnb_words
), sqlnb_tokens /* One row for each token */ AS (
  SELECT
    sqlnb_row_id,
    sqlnb_feature,
    sqlnb_amount,
    UNNEST(sqlnb_tokens) AS sqlnb_value
  FROM sqlnb_bags
), sqlnb_evidence /* Look up what each entry says about each class */ AS (
  SELECT
    sqlnb_row_id,
    sqlnb_feature,
    sqlnb_value,
    sqlnb_amount,
    l.weight AS sqlnb_weight,
    sqlnb_amount * l."logprob_no" AS sqlnb_e0,
    sqlnb_amount * l."logprob_yes" AS sqlnb_e1
  FROM sqlnb_tokens AS e
  LEFT JOIN (
    SELECT
      feature,
      value,
      weight,
      weight * "logprob_no" AS "logprob_no",
      weight * "logprob_yes" AS "logprob_yes"
    FROM {{ ref('churn_dbt_logprobs') }}
  ) AS l
    ON (l.feature = 'last_message') AND (l.value = sqlnb_value)
), sqlnb_summed_by_row /* Add up each row's evidence */ AS (
  SELECT
    sqlnb_row_id,
    SUM(sqlnb_e0) AS sqlnb_e0,
    SUM(sqlnb_e1) AS sqlnb_e1
  FROM sqlnb_evidence
  GROUP BY
    sqlnb_row_id
), sqlnb_summed AS (
  SELECT
    sqlnb_rows.*
    EXCLUDE (sqlnb_x10, sqlnb_x0, sqlnb_x1, sqlnb_x2, sqlnb_x3, sqlnb_x4, sqlnb_x5, sqlnb_x6, sqlnb_x7, sqlnb_x8, sqlnb_x9, sqlnb_row_id),
    sqlnb_x0,
    sqlnb_x1,
    sqlnb_x2,
    sqlnb_x3,
    sqlnb_x4,
    sqlnb_x5,
    sqlnb_x6,
    sqlnb_x7,
    sqlnb_x8,
    sqlnb_x9,
    g.sqlnb_e0,
    g.sqlnb_e1
  FROM sqlnb_numbered AS sqlnb_rows
  LEFT JOIN sqlnb_summed_by_row AS g
    ON sqlnb_rows.sqlnb_row_id = g.sqlnb_row_id
), sqlnb_scores /* Score each class: its bias plus the evidence for it */ AS (
  SELECT
    sqlnb_rows.*
    EXCLUDE (sqlnb_x0, sqlnb_x1, sqlnb_x2, sqlnb_x3, sqlnb_x4, sqlnb_x5, sqlnb_x6, sqlnb_x7, sqlnb_x8, sqlnb_x9, sqlnb_e0, sqlnb_e1),
    (
      sqlnb_p0 + COALESCE(
        ((sqlnb_p2 + sqlnb_p8) + (sqlnb_p14 + sqlnb_p20)) + (
          (
            (sqlnb_p3 * (sqlnb_x0 - sqlnb_p4) * (sqlnb_x0 - sqlnb_p4)) + (sqlnb_p9 * (sqlnb_x4 - sqlnb_p10) * (sqlnb_x4 - sqlnb_p10))
          ) + (
            (sqlnb_p15 * (sqlnb_x6 - sqlnb_p16) * (sqlnb_x6 - sqlnb_p16)) + (sqlnb_p21 * (sqlnb_x8 - sqlnb_p22) * (sqlnb_x8 - sqlnb_p22))
          )
        ),
        (
          COALESCE(sqlnb_p2 + (sqlnb_p3 * (sqlnb_x0 - sqlnb_p4) * (sqlnb_x0 - sqlnb_p4)), 0) + COALESCE(sqlnb_p8 + (sqlnb_p9 * (sqlnb_x4 - sqlnb_p10) * (sqlnb_x4 - sqlnb_p10)), 0)
        ) + (
          COALESCE(sqlnb_p14 + (sqlnb_p15 * (sqlnb_x6 - sqlnb_p16) * (sqlnb_x6 - sqlnb_p16)), 0) + COALESCE(sqlnb_p20 + (sqlnb_p21 * (sqlnb_x8 - sqlnb_p22) * (sqlnb_x8 - sqlnb_p22)), 0)
        )
      )
    ) + COALESCE(sqlnb_rows.sqlnb_e0, 0) AS sqlnb_s0,
    ((sqlnb_p1 + COALESCE(l0.sqlnb_e1, 0)) + COALESCE(l1.sqlnb_e1, 0)) + (
      (
        b0.sqlnb_e1 + COALESCE(
          ((sqlnb_p5 + sqlnb_p11) + (sqlnb_p17 + sqlnb_p23)) + (
            (
              (sqlnb_p6 * (sqlnb_x0 - sqlnb_p7) * (sqlnb_x0 - sqlnb_p7)) + (sqlnb_p12 * (sqlnb_x4 - sqlnb_p13) * (sqlnb_x4 - sqlnb_p13))
            ) + (
              (sqlnb_p18 * (sqlnb_x6 - sqlnb_p19) * (sqlnb_x6 - sqlnb_p19)) + (sqlnb_p24 * (sqlnb_x8 - sqlnb_p25) * (sqlnb_x8 - sqlnb_p25))
            )
          ),
          (
            COALESCE(sqlnb_p5 + (sqlnb_p6 * (sqlnb_x0 - sqlnb_p7) * (sqlnb_x0 - sqlnb_p7)), 0) + COALESCE(sqlnb_p11 + (sqlnb_p12 * (sqlnb_x4 - sqlnb_p13) * (sqlnb_x4 - sqlnb_p13)), 0)
          ) + (
            COALESCE(sqlnb_p17 + (sqlnb_p18 * (sqlnb_x6 - sqlnb_p19) * (sqlnb_x6 - sqlnb_p19)), 0) + COALESCE(sqlnb_p23 + (sqlnb_p24 * (sqlnb_x8 - sqlnb_p25) * (sqlnb_x8 - sqlnb_p25)), 0)
          )
        )
      ) + COALESCE(sqlnb_rows.sqlnb_e1, 0)
    ) AS sqlnb_s1
  FROM sqlnb_summed AS sqlnb_rows
  LEFT JOIN (
    SELECT
      value AS sqlnb_key0,
      weight * ("logprob_yes" - "logprob_no") AS sqlnb_e1
    FROM {{ ref('churn_dbt_logprobs') }}
    WHERE
      feature = 'plan'
  ) AS l0
    ON l0.sqlnb_key0 IS NOT DISTINCT FROM sqlnb_x1
  LEFT JOIN (
    SELECT
      value AS sqlnb_key0,
      weight * ("logprob_yes" - "logprob_no") AS sqlnb_e1
    FROM {{ ref('churn_dbt_logprobs') }}
    WHERE
      feature = 'contract'
  ) AS l1
    ON l1.sqlnb_key0 IS NOT DISTINCT FROM sqlnb_x2
  LEFT JOIN (
    SELECT
      (t0.sqlnb_at + ((t1.sqlnb_at - 1) * 4)) + (((t2.sqlnb_at - 1) * 12) + ((t3.sqlnb_at - 1) * 36)) AS sqlnb_at,
      (t0.sqlnb_e1 + t1.sqlnb_e1) + (t2.sqlnb_e1 + t3.sqlnb_e1) AS sqlnb_e1
    FROM (
      SELECT
        sqlnb_at,
        COALESCE(sqlnb_e1, 0) AS sqlnb_e1
      FROM (
        SELECT
          UNNEST(GENERATE_SERIES(1, 4)) AS sqlnb_at
        FROM (
          SELECT
            1
        ) AS sqlnb_q
      ) AS sqlnb_q
      LEFT JOIN (
        SELECT
          COALESCE(LIST_POSITION(STRING_SPLIT('under 1|1 to 3|3 or more', '|'), value), 4) AS sqlnb_key0,
          weight * ("logprob_yes" - "logprob_no") AS sqlnb_e1
        FROM {{ ref('churn_dbt_logprobs') }}
        WHERE
          feature = 'support_calls'
      ) AS seen
        ON sqlnb_key0 = sqlnb_at
    ) AS t0
    CROSS JOIN (
      SELECT
        sqlnb_at,
        COALESCE(sqlnb_e1, 0) AS sqlnb_e1
      FROM (
        SELECT
          UNNEST(GENERATE_SERIES(1, 3)) AS sqlnb_at
        FROM (
          SELECT
            1
        ) AS sqlnb_q
      ) AS sqlnb_q
      LEFT JOIN (
        SELECT
          COALESCE(LIST_POSITION(STRING_SPLIT('under 27|27 or more', '|'), value), 3) AS sqlnb_key0,
          weight * ("logprob_yes" - "logprob_no") AS sqlnb_e1
        FROM {{ ref('churn_dbt_logprobs') }}
        WHERE
          feature = 'tenure_months'
      ) AS seen
        ON sqlnb_key0 = sqlnb_at
    ) AS t1
    CROSS JOIN (
      SELECT
        sqlnb_at,
        COALESCE(sqlnb_e1, 0) AS sqlnb_e1
      FROM (
        SELECT
          UNNEST(GENERATE_SERIES(1, 3)) AS sqlnb_at
        FROM (
          SELECT
            1
        ) AS sqlnb_q
      ) AS sqlnb_q
      LEFT JOIN (
        SELECT
          COALESCE(LIST_POSITION(STRING_SPLIT('under 61.695|61.695 or more', '|'), value), 3) AS sqlnb_key0,
          weight * ("logprob_yes" - "logprob_no") AS sqlnb_e1
        FROM {{ ref('churn_dbt_logprobs') }}
        WHERE
          feature = 'monthly_fee'
      ) AS seen
        ON sqlnb_key0 = sqlnb_at
    ) AS t2
    CROSS JOIN (
      SELECT
        sqlnb_at,
        COALESCE(sqlnb_e1, 0) AS sqlnb_e1
      FROM (
        SELECT
          UNNEST(GENERATE_SERIES(1, 3)) AS sqlnb_at
        FROM (
          SELECT
            1
        ) AS sqlnb_q
      ) AS sqlnb_q
      LEFT JOIN (
        SELECT
          COALESCE(LIST_POSITION(STRING_SPLIT('false|true', '|'), value), 3) AS sqlnb_key0,
          weight * ("logprob_yes" - "logprob_no") AS sqlnb_e1
        FROM {{ ref('churn_dbt_logprobs') }}
        WHERE
          feature = 'autopay'
      ) AS seen
        ON sqlnb_key0 = sqlnb_at
    ) AS t3
  ) AS b0
    ON b0.sqlnb_at = (
      (sqlnb_x7 + ((sqlnb_x3 - 1) * 4)) + (((sqlnb_x5 - 1) * 12) + ((sqlnb_x9 - 1) * 36))
    )
  CROSS JOIN sqlnb_parameters AS p0
), sqlnb_top AS (
  SELECT
    sqlnb_rows.*
    EXCLUDE (sqlnb_s0, sqlnb_s1),
    sqlnb_s0,
    sqlnb_s1,
    GREATEST(sqlnb_s0, sqlnb_s1) AS sqlnb_top
  FROM sqlnb_scores AS sqlnb_rows
), sqlnb_odds /* Softmax, from the top score down, so that nothing overflows */ AS (
  SELECT
    sqlnb_rows.*
    EXCLUDE (sqlnb_s0, sqlnb_s1, sqlnb_top),
    CASE
      WHEN (sqlnb_s0 - sqlnb_top) > -CAST(1e-12 AS DOUBLE)
      THEN 1
      WHEN (sqlnb_s0 - sqlnb_top) > -700
      THEN EXP(sqlnb_s0 - sqlnb_top)
      ELSE 0
    END AS sqlnb_o0,
    CASE
      WHEN (sqlnb_s1 - sqlnb_top) > -CAST(1e-12 AS DOUBLE)
      THEN 1
      WHEN (sqlnb_s1 - sqlnb_top) > -700
      THEN EXP(sqlnb_s1 - sqlnb_top)
      ELSE 0
    END AS sqlnb_o1
  FROM sqlnb_top AS sqlnb_rows
), sqlnb_scored AS (
  SELECT
    sqlnb_rows.*
    EXCLUDE (sqlnb_o0, sqlnb_o1),
    sqlnb_o0,
    sqlnb_o1,
    sqlnb_o0 + sqlnb_o1 AS sqlnb_total,
    CASE WHEN sqlnb_o0 = 1 THEN 0 ELSE 1 END AS sqlnb_best
  FROM sqlnb_odds AS sqlnb_rows
), sqlnb_outputs AS (
  SELECT
    CASE sqlnb_best WHEN 0 THEN 'no' WHEN 1 THEN 'yes' END AS "prediction",
    1 / sqlnb_total AS "confidence",
    sqlnb_o0 / sqlnb_total AS "prob_no",
    sqlnb_o1 / sqlnb_total AS "prob_yes",
    sqlnb_rows.*
    EXCLUDE (sqlnb_o0, sqlnb_o1, sqlnb_total, sqlnb_best)
  FROM sqlnb_scored AS sqlnb_rows
)
SELECT
  *
  EXCLUDE ("prediction", "confidence", "prob_no", "prob_yes"),
  "prediction",
  "confidence",
  "prob_no",
  "prob_yes"
FROM sqlnb_outputs
