"""Turns OpenCL C, LLVM bitcode, SPIR-V and program binaries into linked modules."""
