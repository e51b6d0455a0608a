"""Tracing the calls of OpenCL 2.0 to 3.1. The driver is clscope's own, as PoCL has few of them."""

import subprocess

from tests.compiler.readers.spirv.assembly import assemble
from tests.host.opencl.test_later_versions import SPECIALISED
from tests.support import CLSCOPE, cli, needs
from tests.tools.trace.conftest import HOSTS


@needs("cc", "spirv-as")
def test_later_calls_are_logged_explained_and_captured(tmp_path):
    subprocess.run(["cc", HOSTS / "later.c", "-o", tmp_path / "later", "-lOpenCL"], check=True)
    (tmp_path / "k.spv").write_bytes(assemble(**SPECIALISED))
    tracing = [*CLSCOPE, "trace", "-c", "-e", "--capture-kernel", "k", "--dump-dir", "dump"]
    done = cli("run", "--check", "none", "--", *tracing, "--", "./later", "k.spv", cwd=tmp_path)
    assert done.stdout == "result: 42\n"
    for expected in (
        ">>>> clSetContextDestructorCallback: context = ",
        "properties = [ CL_QUEUE_PROPERTIES = 0x2 ]",
        "param_name = CL_KERNEL_MAX_NUM_SUB_GROUPS",
        ">>>> clCloneKernel( k )",
        "because host_timestamp is NULL",
        "because the module has no constant 6; it has 7, 8, 9",
        "because constant 7 has 4 bytes, and spec_size is 1",
        "the driver does not take 0x7777",
        "because the device has no pipes",
    ):
        assert expected in done.stderr
    replayed = cli("kernel", "dump/Replay/Enqueue_0_k", cwd=tmp_path)  # with the constant as it was built
    assert replayed.stdout == "Argument 'out': 4 bytes, the same as on clscope\n"
