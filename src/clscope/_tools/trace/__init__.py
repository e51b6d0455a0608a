"""`clscope trace`: log, time, dump, inject and capture a program's OpenCL calls, on any driver.

A layer in the traced program (`_host/shim/layer.c`) makes each call, and tells this package of it before and
after (`journal.py`). Here, in the launcher, `dispatch.py` passes the call through a chain of features
(`hooks.py`). Controls, log lines and file names are those of the Intercept Layer for OpenCL
Applications.
"""
