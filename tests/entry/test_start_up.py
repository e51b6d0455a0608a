import os
import subprocess
import sys

SCRIPT = """
import sys
from clscope._entry.cli.main import main
assert main(["kernel", "small.sim"]) == 0
print(*sys.modules, file=sys.stderr)
"""
SLOW_TO_IMPORT = (
    *("numpy", "rich", "llvmlite.binding", "platformdirs", "json", "shutil", "subprocess"),
    *("clscope._base.constants", "clscope._compiler.passes", "clscope._compiler.readers"),
    *("clscope._engines.compiled.emit", "clscope._findings.explain", "clscope._host"),
)


def test_a_cached_launch_file_imports_no_compiler(tmp_path):
    (tmp_path / "small.cl").write_text("kernel void k(global int *v) { v[get_global_id(0)] *= 2; }")
    (tmp_path / "small.sim").write_text("small.cl k 2 1 1 1 1 1 <size=8 dump> 3 4")
    environment = {**os.environ, "CLSCOPE_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "-c", SCRIPT]
    cold, cached = (
        subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    assert "v[1] = 8" in cold.stdout
    assert cached.stdout == cold.stdout
    assert not set(SLOW_TO_IMPORT).intersection(cached.stderr.split())
