"""The checks on the host program. Those on kernels are in the engines."""
