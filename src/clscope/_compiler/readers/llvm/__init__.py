"""Reads the text that LLVM 22 prints. llvmlite cannot see metadata, and the text is regular enough."""
