-- A number for people to read: whole where it is whole, and otherwise to about seven digits.
CASE
  WHEN ABS($x) < 1e15 AND $x = FLOOR($x) THEN CAST(CAST($x AS BIGINT) AS TEXT)
  WHEN ABS($x) BETWEEN 1e-30 AND 1e30 THEN $short
  ELSE $full
END
