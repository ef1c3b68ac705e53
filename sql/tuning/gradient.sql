-- The loss and its gradient, as line -1 of the matrix that hessian.sql has the rest of.
SELECT -1 AS line, SUM(w * LN(total)) / $rivals AS loss, SUM(mistake) AS mistakes, SUM(mistake * $name) FROM $scored
