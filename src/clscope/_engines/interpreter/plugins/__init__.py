"""Loads users' plugins and sends them events. `clscope.plugins` is their public side."""
