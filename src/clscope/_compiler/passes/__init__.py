"""The passes that turn a module into one flat kernel, ready for an engine."""
