"""Decide on a spec and count rows by it; change the counts; and judge a way of fitting."""
