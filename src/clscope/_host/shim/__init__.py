"""The library that a host program loads, and the protocol by which it hands each call to Python."""
