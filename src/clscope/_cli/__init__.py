"""Holds the one module that files from release 0.1.0 name. The command line is in `_entry/cli`."""
