"""How many kernels each test generates, and from which seeds.

DIFFERENTIAL_SCALE=10 runs ten times as many, and DIFFERENTIAL_SEED picks others.
"""

import os

import pytest


def scaled(number):
    return max(1, round(number * float(os.environ.get("DIFFERENTIAL_SCALE", 1))))


def seeds(number):
    """Return a mark that runs a test for each of this many values of `seed`."""
    series = os.environ.get("DIFFERENTIAL_SEED", "0")
    return pytest.mark.parametrize("seed", [f"{series}.{each}" for each in range(scaled(number))])
