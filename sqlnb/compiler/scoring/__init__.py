"""The queries that apply a model to rows: plan how each term is found, add up the scores, decide and explain."""
