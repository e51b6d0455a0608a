"""The C library that compiled kernels call, and the Python definitions of the data that it shares.

`structs.py` and `stepping_structs.py` define each shared struct, enum and constant once. Python uses them
through ctypes, and the build turns them into C with `header.py`. After a change to them, or to the fault
kinds, run `python hatch_build.py runtime`.
"""
