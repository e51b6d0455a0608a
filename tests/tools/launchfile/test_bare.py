import io

import pytest

from clscope._base.errors import UserError
from clscope._base.settings import Settings
from clscope._session.session import Session
from clscope._tools.launchfile.running import run_file


@pytest.fixture
def bare(tmp_path):
    def run(source, seed=0, **settings):
        (tmp_path / "k.cl").write_text(source)
        session = Session(Settings(threads=1, **settings), io.StringIO())
        run_file(str(tmp_path / "k.cl"), session.device, output := io.BytesIO(), seed=seed)
        return output.getvalue().decode().splitlines(), session.reporter.summary()

    return run


def test_every_kind_of_argument_is_generated_and_safe_to_use(bare):
    lines, summary = bare("""
        #pragma OPENCL EXTENSION cl_khr_fp16 : enable
        typedef struct { char tag; double weight; int index[2]; union { half h; long l; } either; } Record;
        kernel void k(global float *out, global const uint *index, constant Record *table, local float4 *tile,
                      global const void *raw, Record one, int n, char c, float3 scale,
                      read_only image2d_t from, write_only image3d_t to, sampler_t sampler) {
          size_t i = get_global_id(0);
          tile[get_local_id(0)] = read_imagef(from, sampler, (int2)(i, 0));
          write_imagef(to, (int4)(i, 0, 0, 0), tile[get_local_id(0)]);
          out[i] = table[index[i * n + n]].index[1] / n + scale.z + ((global const char *)raw)[i];
          if (i == 0) printf("%d %d %d %d\\n", n, c, one.index[1], fabs(one.weight) <= 1);
        }""")
    assert (summary.findings, summary.errors) == ((), ())
    assert lines[:2] == ["Kernel 'k': 64 work-items in groups of 16, seed 0", "64 64 64 1"]
    assert [line.split(":")[0] for line in lines[2:]] == ["  out", "  to"]


def test_the_seed_alone_decides_the_results(bare):
    source = "kernel void k(global float *x) { x[get_global_id(0)] *= 2; }"
    first, again, other = (bare(source, seed)[0][1] for seed in (1, 1, 2))
    assert first == again != other


def test_the_launch_has_the_shape_that_the_kernel_asks_for(bare):
    lines, _ = bare("""
        int row(void) { return get_global_id(1); }
        kernel void flat() { get_global_size(2); }
        kernel void square() { row(); }
        kernel __attribute__((reqd_work_group_size(3, 1, 5))) void fixed() {}""")
    assert lines == [
        "Kernel 'flat': 64 work-items in groups of 16, seed 0",
        "Kernel 'square': 16x16 work-items in groups of 4x4, seed 0",
        "Kernel 'fixed': 6x2x10 work-items in groups of 3x1x5, seed 0",
    ]


def test_kernels_can_be_chosen_and_those_left_out_by_a_timeout_are_named(bare):
    source = "kernel void endless() { for (;;) {} } kernel void quick() {}"
    assert bare(source, kernels=("q*",))[1].launches == 1
    assert bare(source, timeout=0.1)[1].notices[0].endswith("so these did not run: quick")
    with pytest.raises(UserError, match="has no kernel that --kernel names"):
        bare(source, kernels=("other",))
