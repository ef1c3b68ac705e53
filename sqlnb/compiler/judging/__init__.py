"""The queries that judge a model: on labelled rows, on new rows, and by its own tables."""
