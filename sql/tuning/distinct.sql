-- About how many different rows each class has.
SELECT $count FROM $rows GROUP BY sqlnb_y ORDER BY sqlnb_y
