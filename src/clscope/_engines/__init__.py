"""The two engines that run a launch, check it and return its faults."""
