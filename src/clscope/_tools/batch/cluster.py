"""Runs cases on a Dask cluster. Each worker keeps a pool of runners, so no case can take it down."""

from __future__ import annotations

import importlib.metadata
import logging
import uuid
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import islice
from typing import Any

from clscope._base.errors import UserError
from clscope._base.version import VERSION
from clscope._tools.batch.bundle import FileBundle, pack
from clscope._tools.batch.cases import Case, Job
from clscope._tools.batch.lines import ResultLine, make_line
from clscope._tools.batch.pool import RunnerPool

_CONNECTING_SECONDS = 10
_QUEUED_PER_THREAD, _LEAST_QUEUED = 4, 64
_pools: dict[str, RunnerPool] = {}  # on a worker, one for each batch


def run_on_cluster(
    cases: Sequence[Case], job: Job, jobs: int | None, address: str, warn: Callable[[str], None]
) -> Generator[ResultLine]:
    """Yield each case's line as it ends. Dask runs a lost worker's cases again on the others."""
    dask, client = _connect(address)
    batch, waiting, running = uuid.uuid4().hex, iter(cases), dask.as_completed(loop=client.loop)
    submitted: dict[Any, Case] = {}

    def submit(count: int) -> None:
        for case in islice(waiting, count):
            future = client.submit(_run_case, batch, _TaskArguments(case, job, pack(case, job)), pure=False)
            submitted[future] = case
            running.add(future)

    try:
        _check_workers(client)
        if not (threads := sum(client.nthreads().values())):
            warn(f"the cluster at {address} has no workers yet; waiting for one")
        submit(jobs or max(threads * _QUEUED_PER_THREAD, _LEAST_QUEUED))
        for future in running:
            case = submitted.pop(future)
            try:
                line = future.result()
            except dask.KilledWorker:
                line = make_line(case, "crash", "each worker that was given the case has died")
            submit(1)
            yield line
    except (CancelledError, OSError, dask.client.ClosedClientError) as error:
        raise UserError(f"the Dask cluster at {address} was lost: {error}") from None
    finally:
        with suppress(Exception):  # the cluster may be gone
            if client.status == "running":
                client.cancel(list(submitted))
                client.run(_end_batch, batch, on_error="ignore")
        client.close()


class _TaskArguments:
    """A task's arguments. Dask would take tuples and dictionaries apart, looking for tasks in them."""

    def __init__(self, case: Case, job: Job, bundle: FileBundle) -> None:
        self.case, self.job, self.bundle = case, job, bundle


def _run_case(batch: str, task: _TaskArguments) -> ResultLine:
    return _pools.setdefault(batch, RunnerPool()).run(task.case, task.job, task.bundle)


def _end_batch(batch: str) -> None:
    _pools.setdefault(batch, RunnerPool()).close()


def _connect(address: str) -> tuple[Any, Any]:
    try:
        dask: Any = importlib.import_module("distributed")
    except ImportError:
        raise UserError("--scheduler needs Dask: install `clscope[dask]`") from None
    logging.disable()  # Dask logs a traceback for each lost peer
    try:
        dask.comm.get_address_host_port(address)  # a client that is given a malformed one hangs as it closes
        return dask, dask.Client(address, timeout=_CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise UserError(f"--scheduler: cannot reach a Dask scheduler at `{address}`: {error}") from None


def _check_workers(client: Any) -> None:
    for worker, version in client.run(importlib.metadata.version, "clscope", on_error="return").items():
        if isinstance(version, ImportError) or (isinstance(version, str) and version != VERSION):
            has = f"clscope {version}" if isinstance(version, str) else "no clscope"
            raise UserError(f"the Dask worker {worker} has {has}, and needs clscope {VERSION}")
