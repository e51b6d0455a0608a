"""Applies many builtins to arrays of values, in one launch."""

import itertools

import numpy as np

from tests.support import run

INTEGERS = {
    "char": np.int8, "uchar": np.uint8, "short": np.int16, "ushort": np.uint16,
    "int": np.int32, "uint": np.uint32, "long": np.int64, "ulong": np.uint64,
}  # fmt: skip
FLOATS = {"half": np.float16, "float": np.float32, "double": np.float64}
TYPES = INTEGERS | FLOATS
NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}
PRAGMAS = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"


def integer_like(scalar, signed=True):
    """Return the name of the integer type that is as wide as this type."""
    return NAMES[np.dtype(f"{'i' if signed else 'u'}{np.dtype(TYPES[scalar]).itemsize}")]


def edges(scalar):
    dtype = TYPES[scalar]
    if scalar in INTEGERS:
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        values = {0, 1, 2, most // 2, most // 2 + 1, most - 1, most, least, least + 1, max(least, -1)}
        return np.array(sorted(values), dtype)
    info = np.finfo(dtype)
    sizes = np.array([0, info.smallest_subnormal, info.tiny, 0.5, 1, 2, 2.5, 3, info.max, np.inf], dtype)
    return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])


def randoms(scalar, count, seed):
    """Return values of which half are any bits at all, and half are of everyday size."""
    generator, dtype = np.random.default_rng(seed), np.dtype(TYPES[scalar])
    values = np.frombuffer(generator.bytes(count * dtype.itemsize), dtype).copy()
    if scalar in FLOATS:
        values[np.isnan(values)] = 0.75
        everyday = generator.normal(size=count) * generator.choice([0.5, 4, 30], count)
    else:
        everyday = generator.integers(0 if dtype.kind == "u" else -20, 20, count)
    return np.where(generator.random(count) < 0.5, values, everyday.astype(dtype))


def samples(*scalars, count=60):
    """Return an array for each type: every combination of their edge values, and then random values."""
    columns = zip(*itertools.product(*map(edges, scalars)), strict=True)
    return [
        np.concatenate([np.array(column, TYPES[scalar]), randoms(scalar, count, seed)])
        for seed, (scalar, column) in enumerate(zip(scalars, columns, strict=True))
    ]


def apply(expressions, *arrays, width=1, engine="compiled"):
    """Return the values of each expression of x, y and z, given as {expression: its scalar type}.

    With a `width` the variables are vectors of consecutive elements. An expression may use `f` and `i`, a
    spare variable of x's type and one of ints.
    """
    count, n = len(arrays[0]), str(width) if width > 1 else ""
    items = -(-count // width)
    arrays = [np.resize(array, items * width) for array in arrays]
    types = [NAMES[array.dtype] for array in arrays]
    parameters = [f"global const {type} *{name}s" for type, name in zip(types, "xyz", strict=False)]
    lines = [f"size_t me = get_global_id(0); {types[0]}{n} f; int{n} i;"]
    for type, name in zip(types, "xyz", strict=False):
        lines.append(f"{type}{n} {name} = " + (f"vload{n}(me, {name}s);" if n else f"{name}s[me];"))
    for row, (expression, type) in enumerate(expressions.items()):
        to = f"(global {type} *)(out + {row * items * width})"
        lines.append(f"vstore{n}(({expression}), me, {to});" if n else f"({to})[me] = ({expression});")
    source = PRAGMAS + f"kernel void apply(global ulong *out, {', '.join(parameters)}) {{\n"
    out = np.zeros((len(expressions), items * width), np.uint64)
    ran = run(source + "\n".join(lines) + "}", out, *arrays, size=items, checks="none", engine=engine)
    assert not ran.failure
    rows = zip(expressions.items(), out, strict=True)
    return {expression: row.view(TYPES[type])[:count] for (expression, type), row in rows}


def same(got, expected):
    """Compare as the specification does: zeros differ by sign, and one NaN is as good as another."""
    if got != got or expected != expected:
        return got != got and expected != expected
    return got == expected and (not isinstance(got, float) or np.signbit(got) == np.signbit(expected))


def mistakes(results, references, *arrays, agree=lambda expression, got, expected: same(got, expected)):
    """Describe each expression's first wrong value. A reference returns None where any value will do."""
    found = []
    rows = list(zip(*(array.tolist() for array in arrays), strict=True))
    for expression, values in results.items():
        for arguments, got in zip(rows, values.tolist(), strict=True):
            expected = references[expression](*arguments)
            if expected is not None and not agree(expression, got, expected):
                found.append(f"{expression} of {arguments} is {got}, not {expected}")
                break
    return found
