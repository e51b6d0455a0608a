"""Shrinks a kernel that fails a test to a small one that fails it in the same way.

It shrinks the recipe, not the text. So every smaller kernel compiles, and a correct one stays correct.
"""

import traceback

from tests.engines.differential.generator.kernels import write_case

_MOST_TRIES = 400  # each compiles and runs a kernel


def shrink(case, fails):
    """Return a case from which no one part or size can be taken without `fails` becoming false."""
    tried = {str(case)}

    def attempt(recipe):
        nonlocal case
        smaller = write_case(recipe)
        if str(smaller) in tried or len(tried) > _MOST_TRIES:
            return False
        tried.add(str(smaller))
        if still_fails := fails(smaller):
            case = smaller
        return still_fails

    while True:
        before = case
        while any(attempt(recipe) for recipe in case.recipe.smaller_launches()):
            pass
        for part in sorted(case.parts, key=lambda part: part.length, reverse=True):
            if any(part.number == each.number for each in case.parts):  # it may have gone with a longer one
                attempt(case.recipe._replace(left_out=case.recipe.left_out | {part.number}))
        if case is before:
            return case


def check_or_shrink(recipe, check):
    """Call `check` with a recipe's case. If it raises, raise what it does for the smallest case found."""
    case = write_case(recipe)
    if error := _error_of(check, case):
        errors = [error]

        def fails_alike(smaller):
            other = _error_of(check, smaller)
            if alike := other is not None and _origin(other) == _origin(error):
                errors.append(other)
            return alike

        smallest = shrink(case, fails_alike)
        errors[-1].add_note(f"The smallest kernel found that fails:\n{smallest}")
        raise errors[-1]


def _error_of(check, case):
    try:
        check(case)
    except Exception as error:
        return error
    return None


def _origin(error):
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return type(error), frame.filename, frame.lineno
