-- The area under each class's ROC curve: the chance that a row of the class outranks another row. A tie counts half.
SELECT class_no, SUM(misses * (true_positives - hits / 2)) / NULLIF(SUM(hits) * SUM(misses), 0) AS roc_auc
FROM $ranking
GROUP BY class_no
