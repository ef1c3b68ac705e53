"""A model for people to read: a summary in words, and a page."""
