"""The debugger in a terminal, with Oclgrind's commands."""
