import json
import re

import numpy as np
import pytest

from clscope import BuildError
from tests import support
from tests.tools.harden.running import harden, ints

KERNEL = "{before}\nkernel void k(global int *p, image2d_t image) {{\n  {body}\n}}\n"


def test_the_header_describes_interleaved_counts():
    source = """
        typedef unsigned int word;
        kernel void k(int n, global const word *a, write_only image2d_t img, sampler_t smp) {}"""
    text = re.match(
        r"/\* WebCL Validator JSON header\n(.*?)\*/", harden(source, webcl=True).source, re.DOTALL
    )[1]
    arguments = {
        "n": {"index": 0, "type": "int"},
        "a": {"index": 1, "type": "uint *", "address-space": "global", "size-parameter": "_wcl_a_size"},
        "_wcl_a_size": {"index": 2, "type": "ulong"},
        "img": {"index": 3, "type": "image2d_t", "access": "write_only"},
        "smp": {"index": 4, "type": "sampler_t"},
    }
    assert json.loads(text) == {"version": "1.0", "kernels": {"k": arguments}}
    assert '\n    "version" : "1.0",\n' in text


def test_a_count_is_of_elements():
    source = "kernel void k(global int *a, int n) { while (n--) a[n] = 1; }"
    out = ints(0, 0, 0, 0)
    assert not support.run(harden(source, webcl=True).source, out, 3, 9).findings
    assert out.tolist() == [1, 1, 1, 0]


def test_atomics_on_64_bits_have_webcls_names():
    source = """
        #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
        kernel void k(global long *a) { atomic_add(a, 1L << 40); }"""
    out = np.ones(1, np.int64)
    support.run(harden(source, webcl=True).source, out, 1)
    assert out[0] == 2**40 + 1


def test_a_samplers_number_has_the_validators_meaning():
    text = harden(KERNEL.format(before="constant sampler_t s = 0x1B;", body=""), webcl=True).source
    assert "CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR" in text


@pytest.mark.parametrize(
    ("before", "body", "line", "reason"),
    [
        ("#include <stdio.h>", "", 1, "the include directive"),
        ("#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable", "", 1, "enabling 'cl_khr_3d"),
        ("/* #include <a>\n*/ # /**/ include <b>", "", 2, "the include directive"),
        ("#pragma OPENCL EXTENSION all : disable", "", 1, "cannot disable"),
        (";", "double d;", 3, "requires cl_khr_fp64"),
        (";", "goto end; end:;", 3, "goto"),
        (";", "int _wcl_x;", 3, "reserved prefix"),
        (";", f"int {'x' * 256};", 3, "maximum length"),
        ("struct S { int a; }; kernel void s(struct S s) {}", "", 1, "structures as kernel parameters"),
        ("void f(image3d_t i) {}", "", 1, "3D images"),
        ("kernel void other(void) {}", "other();", 3, "Calling kernels"),
        (";", "prefetch(p, 1);", 3, "doesn't support prefetch"),
        (";", "sampler_t s = CLK_ADDRESS_NONE | CLK_FILTER_LINEAR;", 3, "not a valid address mode"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_webcls_policy_is_enforced_at_the_line(before, body, line, reason):
    with pytest.raises(BuildError, match=rf"test\.cl:{line}: error: .*{reason}"):
        harden(KERNEL.format(before=before, body=body), webcl=True)


def test_the_validators_implementation_limits_are_lifted():
    body = 'for (int a[1] = {0}; a[0] < 2; a[0]++) { typedef int T; printf("%d", (T)a[0]); }'
    source = KERNEL.format(before="typedef float T;", body=body).replace(", image2d_t image", "")
    assert support.run(harden(source, webcl=True).source, ints(0), 1).output == "01"
