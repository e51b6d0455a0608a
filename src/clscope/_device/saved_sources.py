"""`--save-source`: keeps the text of a program that is in no file, in a folder named after its digest."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from clscope._base.errors import UserError

_DIGEST_LETTERS = 10


def saved_path(folder: str, program: str, name: str) -> str:
    """Return where a program's file would be saved. Whatever its name, that is inside the folder."""
    plain = re.sub(r"[^\w.+-]+", "_", name).strip("_.")[-100:] or "source"
    return os.path.join(folder, program[:_DIGEST_LETTERS], plain if "." in plain else f"{plain}.cl")


def save_sources(folder: str, program: str, sources: Mapping[str, str]) -> None:
    """Save each of a program's files that is not on the disk, such as `<source>`."""
    for name, text in sources.items():
        if text.strip() and not os.path.isfile(name):
            path = saved_path(folder, program, name)
            try:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                with open(path, "w", encoding="utf-8", errors="replace") as file:
                    file.write(text)
            except OSError as error:
                raise UserError(f"--save-source cannot write {path}: {error.strerror}") from None
