"""The host program's side: the library that it loads, and the OpenCL API behind that."""
