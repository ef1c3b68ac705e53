"""From a source and the user's options to a draft spec: which columns to use, and as what."""
