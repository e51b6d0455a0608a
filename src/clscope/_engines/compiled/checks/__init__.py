"""One probe for each check: the instrumentation that it adds to a kernel."""
