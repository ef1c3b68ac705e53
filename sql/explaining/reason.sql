-- One piece of evidence in words, such as "age in 38 to 51".
CASE
  WHEN sqlnb_kind = 'bias' THEN 'base rate'
  WHEN sqlnb_value IS NULL OR sqlnb_amount IS NULL THEN sqlnb_feature || ' is missing'
  WHEN sqlnb_kind = 'word' AND sqlnb_value = $document THEN sqlnb_feature || ' lacks the other words'
  WHEN sqlnb_kind = 'word' THEN sqlnb_feature || ' has "' || sqlnb_value || '"'
  WHEN sqlnb_kind = 'number' THEN sqlnb_feature || ' = ' || sqlnb_shown
  WHEN sqlnb_kind = 'amount' THEN sqlnb_value || ' = ' || sqlnb_shown
  WHEN sqlnb_kind = 'range' AND sqlnb_value LIKE '% to %' THEN sqlnb_feature || ' in ' || sqlnb_value
  WHEN sqlnb_kind = 'range' THEN sqlnb_feature || ' is ' || sqlnb_value
  WHEN sqlnb_weight IS NULL THEN sqlnb_feature || ' = ' || sqlnb_value || ' (not seen in training)'
  ELSE sqlnb_feature || ' = ' || sqlnb_value
END
