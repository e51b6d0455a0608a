"""The API's objects: what each one holds, and the rules that it keeps by itself.

They know nothing of the entry points that make them, nor of the scheduler.
"""
