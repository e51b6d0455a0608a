"""Shows instruction counts: the source, tinted by how much ran on each line, and the histogram."""

from __future__ import annotations

from collections.abc import Iterator
from math import sqrt

from clscope._base.words import counted
from clscope._findings.profile import Profile
from clscope._findings.reports.page.markup import Markup, tag

_CONTEXT = 3  # lines, around those that ran
_LONGEST_LINE = 300


def section(profile: Profile) -> Markup:
    total = profile.instructions.total()
    work = f"{counted(total, 'instruction')} in {counted(profile.launches, 'launch', 'launches')}"
    files = [_listing(profile, file) for file in dict.fromkeys(file for file, _ in profile.lines)]
    columns = tag("div.columns", tag("div", *files), tag("table.histogram", *_histogram(profile)))
    return tag("section.card", tag("h3", tag("code", profile.kernel), " ", tag("small", work)), columns)


def _listing(profile: Profile, file: str) -> Markup:
    counts = {line: count for (name, line), count in profile.lines.items() if name == file}
    source = profile.sources.get(file, "").rstrip().split("\n")
    near = {line + step for line in counts for step in range(-_CONTEXT, _CONTEXT + 1)}
    hottest, total = max(profile.lines.values()), profile.lines.total()
    rows, previous = [tag("caption", file)], 0
    for line in sorted(n for n in near if 0 < n <= len(source) or n in counts):
        if previous and line > previous + 1:
            rows.append(tag("tr", tag("td.number", "\u22ee")))
        previous, count = line, counts.get(line, 0)
        cells = (
            tag("td.number", str(line)),
            tag("td.count", f"{count:,}" if count else ""),
            tag("td.count", f"{count / total:.0%}" if count * 200 > total else ""),
            tag("td.source", "".join(source[line - 1 : line]).rstrip()[:_LONGEST_LINE]),
        )
        rows.append(tag("tr", *cells, style=f"--heat:{sqrt(count / hottest):.2f}"))
    return tag("table.heat", *rows)


def _histogram(profile: Profile) -> Iterator[Markup]:
    most = max(profile.instructions.values(), default=1)
    yield tag("caption", "by instruction")
    for name, count in profile.instructions.most_common():
        moved = f" ({counted(profile.moved[name], 'byte')})" if profile.moved[name] else ""
        bar = tag("td.bar", name + moved, style=f"--share:{count / most:.0%}")
        yield tag("tr", tag("td.count", f"{count:,}"), bar)
