"""The interpreter: the plain definition of what a kernel does, and of what each check reports."""
