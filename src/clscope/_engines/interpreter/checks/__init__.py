"""The checks, each an observer that is short enough to read as its definition."""
