"""Findings: what a check found, in the words of the program's author."""
