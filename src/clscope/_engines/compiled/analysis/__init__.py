"""What is known about a kernel before it runs, which lets the generated code leave checks out."""
