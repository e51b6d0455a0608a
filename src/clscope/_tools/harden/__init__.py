"""Rewrites OpenCL C so that it cannot leave its memory. `harden.py` tells the order of the steps."""
