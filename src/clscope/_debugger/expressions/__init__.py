"""C expressions, evaluated for many work-items at once."""
