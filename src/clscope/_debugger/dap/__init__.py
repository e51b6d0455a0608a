"""The debugger in an editor, through the Debug Adapter Protocol."""
