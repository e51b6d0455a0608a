"""Limits on a program's size, and on the time and memory that compiling it may take."""

SOURCE_BYTES = 16 << 20
BINARY_BYTES = 256 << 20  # also of the compiler's output
PRIVATE_BYTES = 16 << 20  # of one function's variables
BRACKET_DEPTH = 1024
COMPILER_SECONDS = 60
COMPILER_BYTES = 4 << 30
LOG_CHARACTERS = 1 << 20
