"""`--fix`: tries changes to a kernel's source, and keeps one that makes a launch clean."""
