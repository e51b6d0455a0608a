"""The search of other orders: `--schedules` runs it, and `--schedule` repeats one order from it."""
