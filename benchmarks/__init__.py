"""Measures clscope against Oclgrind and PoCL. Run it with `make bench`."""
