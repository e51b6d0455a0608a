"""From OpenCL C, SPIR-V or a binary to a flat kernel: `frontend`, `readers`, `builtins`, then `passes`."""
