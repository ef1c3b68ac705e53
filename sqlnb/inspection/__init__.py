"""From a source and the user's wishes to a draft spec: which columns to use, and as what."""
