"""Batches on a Dask cluster of two workers, which the tests start on the loopback interface."""

import os
import signal
import socket
import subprocess

import pytest

from tests.support import CLSCOPE, cli
from tests.tools.batch.batching import (
    CLEAN,
    RACY,
    announcing_plugin,
    batch,
    by_case,
    is_running,
    statuses,
    wait_until,
    write,
)

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path / "dask"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


def parent_of(pid):
    with open(f"/proc/{pid}/stat") as stat:
        return int(stat.read().rpartition(") ")[2].split()[1])


def test_a_cluster_gives_the_same_lines_without_the_files_though_a_worker_is_killed(tmp_path, cluster):
    plugin, began = announcing_plugin(tmp_path)
    home, launch = tmp_path / "home", "\nk\n2 1 1\n2 1 1\n<size=8 fill=0 dump>\n"
    files = {
        "work/p.py": plugin,
        "work/cases/held.cl": CLEAN.replace("void k", "void hold"),
        "work/cases/relative.sim": "../../far away/k.cl" + launch,
        "work/cases/absolute.sim": f"{home}/far away/k.cl" + launch,
        "work/cases/broken.cl": "#include <missing.h>",
        "far away/k.cl": '#include "beside.h"\n',
        "far away/beside.h": "#include <racy.h>\n",
        "headers/racy.h": RACY,
        "loose.cl": RACY,
        **{f"work/cases/{n}.cl": CLEAN.replace("7", str(n)) for n in range(6)},
    }
    write(home, files)
    words = ["cases", home / "loose.cl", "--plugins", "p.py", "--build-options", f"-I {home}/headers"]
    command = [*CLSCOPE, "kernel", *words, "--scheduler", cluster.scheduler_address]
    with subprocess.Popen(command, cwd=home / "work", stdout=subprocess.PIPE, text=True) as process:
        try:
            case, runner = wait_until(began)
            first = process.stdout.readline()  # by now, every case has been sent
            home.rename(tmp_path / "gone")
            os.kill(parent_of(runner), signal.SIGKILL)
            wait_until(lambda: not is_running(case) and not is_running(runner))
        finally:
            (tmp_path / "held").unlink()
        remote = by_case(first + process.stdout.read())
    wait_until(lambda: not any(map(is_running, began())))
    assert len(began()) == 4

    (tmp_path / "gone").rename(home)
    done, local = batch(*words, "--jobs", 2, cwd=home / "work")
    assert remote == local
    assert process.returncode == done.returncode == 2
    assert sorted(statuses(local).values()) == ["build-error"] + ["clean"] * 7 + ["findings"] * 3


def test_an_address_with_no_scheduler_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"nonsense://127.0.0.1:{silent.getsockname()[1]}"
        done = cli("kernel", ".", "--scheduler", address, cwd=write(tmp_path, {"a.cl": CLEAN}))
    assert done.returncode == 2
    assert "cannot reach a Dask scheduler at `nonsense://" in done.stderr
