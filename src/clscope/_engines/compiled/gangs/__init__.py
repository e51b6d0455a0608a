"""Runs a group's work-items several at a time, in vector registers.

A *gang* is some neighbours along x, and they are its *members*. Gang code reports nothing. It tests all that
the checks test, for all members at once, and at the first doubt it *abandons* the group: the runtime undoes
what the group has written, and the scalar code runs it again from its start. So findings come from one place,
and a doubt may be mistaken at no cost but time.

A group that ends without doubt has no race, so its results do not depend on the order of its work-items. It
leaves in the race shadow of global memory what the scalar code would have left, and other threads may be
running scalar code meanwhile. Kernels whose outcome depends on order, by way of atomics, never run as gangs.
Without the `races` check, a race in global memory goes unnoticed, and can end otherwise in gangs.
"""
