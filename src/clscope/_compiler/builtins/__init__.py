"""OpenCL C's builtin functions, each defined once as an expansion into the core IR."""
