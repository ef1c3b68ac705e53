"""Choose a spec's open settings, from aggregates of a sample."""
