"""The small scalar IR that both readers produce and both engines run."""
