"""Launches that need no host program: Oclgrind's `.sim` files, captures and bare kernels."""
