"""What the LLVM and SPIR-V readers share: memory layouts, and operations on values split into lanes."""
