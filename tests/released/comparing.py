"""Compares today's JSON with a release's, allowing additions."""


def losses(released, today, *, same_values=True, place=""):
    """List what a release's JSON had and today's lacks. Without `same_values`, only types must agree."""
    if isinstance(released, dict) and isinstance(today, dict):
        expected, found = released, today
    elif isinstance(released, list) and isinstance(today, list):
        expected, found = dict(enumerate(released)), dict(enumerate(today))
        if not same_values and today:  # how many notes or rows there are is a value too
            expected = dict(enumerate(released[: len(today)]))
    else:
        is_kept = released == today if same_values else released is None or type(released) is type(today)
        return [] if is_kept else [f"{place} was {released!r}, and is {today!r}"]
    lost = [f"{place}/{key} is gone" for key in expected if key not in found]
    for key in expected.keys() & found.keys():
        lost += losses(expected[key], found[key], same_values=same_values, place=f"{place}/{key}")
    return lost
