"""The OpenCL API, as a host process sees it. `api/` has the entry points, and the rest is what they share."""
