"""Writes a flat kernel as LLVM text."""
