-- One piece of evidence in words, such as "age in 38 to 51".
CASE
  WHEN sqlnb_kind = 'bias' THEN 'base rate'
  WHEN sqlnb_value IS NULL OR sqlnb_amount IS NULL THEN $subject || ' is missing'
  WHEN sqlnb_kind = 'word' AND sqlnb_value = $document THEN $subject || ' lacks the other words'
  WHEN sqlnb_kind = 'word' THEN $subject || ' has "' || sqlnb_value || '"'
  WHEN sqlnb_kind = 'number' THEN $subject || ' = ' || sqlnb_shown
  WHEN sqlnb_kind = 'amount' THEN sqlnb_value || ' = ' || sqlnb_shown
  WHEN sqlnb_kind = 'range' AND sqlnb_value LIKE '% to %' THEN $subject || ' in ' || sqlnb_value
  WHEN sqlnb_kind = 'range' THEN $subject || ' is ' || sqlnb_value
  WHEN sqlnb_weight IS NULL THEN $subject || ' = ' || sqlnb_value || ' (not seen in training)'
  ELSE $subject || ' = ' || sqlnb_value
END
