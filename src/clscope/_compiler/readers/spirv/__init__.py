"""Reads SPIR-V kernels into the IR."""
