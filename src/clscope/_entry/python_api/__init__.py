"""The Python API, which `clscope` exports."""
