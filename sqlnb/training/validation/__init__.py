"""Judge a way of fitting on rows that the fit never saw."""
