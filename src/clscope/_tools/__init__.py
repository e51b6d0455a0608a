"""What is built on the device or beside it: the tracer, the hardener, launch files and batches."""
