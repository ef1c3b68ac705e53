-- For each row and each wrong class, the rival: every slot's evidence for the rival less that for the true class.
SELECT p.row_id, p.y, p.rival, p.w, $known, $for_rival - $for_truth AS $name
FROM $pairs AS p
LEFT JOIN $evidence AS rival ON rival.row_id = p.row_id AND rival.y = p.rival
LEFT JOIN $evidence AS truth ON truth.row_id = p.row_id AND truth.y = p.y
