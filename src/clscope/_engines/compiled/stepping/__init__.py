"""Runs a launch a little at a time, for the debugger."""
