"""The timing tables and the histogram of the report."""

import threading
from collections import Counter

_COLUMNS = {
    "Calls": 6,
    "Time (ns)": 13,
    "Time (%)": 8,
    "Average (ns)": 13,
    "Min (ns)": 13,
    "Max (ns)": 13,
}
_NAME_WIDTH = 32
_BINS = 30
_BAR = 64


class Timings:
    """Durations in nanoseconds, summed by name."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rows: dict[str, tuple[int, int, int, int]] = {}  # calls, total, least, most
        self._bins: Counter[int] = Counter()

    def __bool__(self) -> bool:
        return bool(self._rows)

    def add(self, name: str, duration: int) -> None:
        with self._lock:
            calls, total, least, most = self._rows.get(name, (0, 0, duration, duration))
            self._rows[name] = calls + 1, total + duration, min(least, duration), max(most, duration)
            self._bins[min(duration.bit_length(), _BINS - 1)] += 1

    def table(self) -> list[str]:
        with self._lock:
            rows = sorted(self._rows.items())
        whole = sum(total for _, (_, total, _, _) in rows)
        widths = [max(_NAME_WIDTH, *(len(name) for name, _ in rows)), *_COLUMNS.values()]
        cells: list[list[object]] = [["Function Name", *_COLUMNS]]
        for name, (calls, total, least, most) in rows:
            cells.append([name, calls, total, f"{total / (whole or 1):.2%}", total // calls, least, most])
        lines = [", ".join(f"{cell:>{n}}" for cell, n in zip(row, widths, strict=True)) for row in cells]
        return ["", f"Total Time (ns): {whole}", "", *lines]

    def histogram(self) -> list[str]:
        total = self._bins.total()
        lines = ["", f"Total Events: {total}", ""]
        for power in range(_BINS):
            limit = f"  < {1 << power:9}" if power < _BINS - 1 else f" >= {1 << power - 1:9}"
            count = self._bins[power]
            bar = "*" * max(_BAR * count // total, min(count, 1))
            lines.append(f"{limit} ns: {count:9} : {bar}")
        return lines
