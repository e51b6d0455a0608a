"""Carries a case's files to a machine that does not have them.

They are laid out under a temporary root as they lie on the client, so relative paths work as they are.
Absolute ones gain the root on the way in, and lose it in the line that comes back.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping

from clscope._compiler.frontend.options import Option, join_options, split_options
from clscope._tools.batch.cases import Case, Job, read, shared_files
from clscope._tools.batch.lines import ResultLine

FileBundle = Mapping[str, bytes]  # the contents, by path


def pack(case: Case, job: Job) -> FileBundle:
    return {path: read(path) for path in (*case.files, *shared_files(job.settings)) if os.path.isfile(path)}


def unpack(bundle: FileBundle, root: str, case: Case, job: Job) -> tuple[str, Job]:
    """Write the files, and return the case's path and the job as they are here."""

    def moved(path: str) -> str:
        return root + path if os.path.isabs(path) else path

    os.makedirs(root + job.directory, exist_ok=True)
    for path, content in bundle.items():
        if path == case.path:  # a launch file may name its program by an absolute path
            for program in map(os.fsencode, filter(os.path.isabs, case.files[1:2])):
                # The path must be a whole word. A byte order mark, which ends in 0xBF, may come before it.
                content = re.sub(rb"(?<![^\s\xbf])(?=%s\s)" % re.escape(program), os.fsencode(root), content)
        whole = os.path.join(job.directory, path)
        os.makedirs(root + os.path.normpath(os.path.dirname(whole)), exist_ok=True)
        with open(root + os.path.normpath(whole), "wb") as file:
            file.write(content)
    options = [
        Option(flag, moved(value) if value and flag in ("-I", "-include") else value)
        for flag, value in split_options(job.settings.build_options)
    ]
    settings = job.settings._replace(
        build_options=join_options(options),
        suppressions=tuple(map(moved, job.settings.suppressions)),
        plugins=tuple(map(moved, job.settings.plugins)),
    )
    return moved(case.path), job._replace(settings=settings, directory=root + job.directory)


def without_root(line: ResultLine, root: str) -> ResultLine:
    tidied: ResultLine = json.loads(json.dumps(line).replace(json.dumps(root)[1:-1], ""))
    return tidied
