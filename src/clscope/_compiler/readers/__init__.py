"""Readers turn LLVM's text and SPIR-V into the IR."""
