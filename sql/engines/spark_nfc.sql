-- Unicode's composed form (NFC) of a text, in Spark's dialect, since Spark has no function for it.
-- Only a letter with accents that might change is worked on: it is taken apart, its accents are sorted by their place
-- on the letter, and each joins the letter unless an accent that stayed apart has the same place.
SELECT CASE WHEN OCTET_LENGTH(:text) > LENGTH(:text) AND :text RLIKE :suspect THEN ARRAY_JOIN(TRANSFORM(
  REGEXP_EXTRACT_ALL(:text, :clusters, 0),
  cluster -> CASE WHEN cluster RLIKE :suspect THEN AGGREGATE(
    FLATTEN(TRANSFORM(
      REGEXP_EXTRACT_ALL(
        ARRAY_JOIN(TRANSFORM(
          REGEXP_EXTRACT_ALL(cluster, '(?s).', 0), c -> COALESCE(TRY_ELEMENT_AT(STR_TO_MAP(:parts), c), c)
        ), ''),
        :stacks, 0
      ),
      stack -> SORT_ARRAY(TRANSFORM(REGEXP_EXTRACT_ALL(stack, '(?s).', 0), (c, i) -> NAMED_STRUCT(
        'place', COALESCE(CAST(TRY_ELEMENT_AT(STR_TO_MAP(:places), c) AS INT), 0), 'at', i, 'c', c
      )))
    )),
    NAMED_STRUCT('done', '', 'letter', '', 'apart', '', 'place', -1),
    (s, x) -> ELEMENT_AT(TRANSFORM(
      ARRAY(CASE
        WHEN s.place >= x.place THEN NULL
        -- Hangul: an initial takes a vowel, and an open syllable a final consonant.
        WHEN ASCII(s.letter) BETWEEN 4352 AND 4370 AND ASCII(x.c) BETWEEN 4449 AND 4469
          THEN DECODE(UNHEX(HEX(44032 + (ASCII(s.letter) - 4352) * 588 + (ASCII(x.c) - 4449) * 28)), 'UTF-16BE')
        WHEN ASCII(s.letter) BETWEEN 44032 AND 55203 AND ASCII(s.letter) % 28 = 16 AND ASCII(x.c) BETWEEN 4520 AND 4546
          THEN DECODE(UNHEX(HEX(ASCII(s.letter) + ASCII(x.c) - 4519)), 'UTF-16BE')
        ELSE TRY_ELEMENT_AT(STR_TO_MAP(:pairs), s.letter || x.c)
      END),
      joined -> CASE
        WHEN joined IS NOT NULL THEN NAMED_STRUCT('done', s.done, 'letter', joined, 'apart', s.apart, 'place', s.place)
        WHEN x.place > 0 THEN NAMED_STRUCT('done', s.done, 'letter', s.letter, 'apart', s.apart || x.c, 'place', x.place)
        ELSE NAMED_STRUCT('done', s.done || s.letter || s.apart, 'letter', x.c, 'apart', '', 'place', -1)
      END
    ), 1),
    s -> s.done || s.letter || s.apart
  ) ELSE cluster END
), '') ELSE :text END
