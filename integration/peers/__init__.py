"""Runs sinter beside its peers on the same tables. docs/performance.md has the method."""
