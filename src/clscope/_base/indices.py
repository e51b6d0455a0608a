"""Ids and sizes in a launch's three dimensions."""

Index = tuple[int, int, int]
