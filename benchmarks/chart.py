"""Draws ratios as bars on a logarithmic axis."""

from math import ceil, log10

_LEFT, _WIDTH, _TOP, _ROW = 130, 520, 40, 24
_INK, _BAR, _LAST_BAR = "#768390", "#6cb0ef", "#1f6feb"  # legible on a light page and on a dark one


def bar_chart(title: str, ratios: dict[str, float]) -> str:
    """Return an SVG picture. The last ratio sums up the others."""
    decades, bottom = ceil(log10(max(ratios.values()))), _TOP + _ROW * len(ratios)
    parts = [f'<text x="{_LEFT}" y="20" font-weight="bold">{title}</text>']
    for decade in range(decades + 1):
        x = _LEFT + _WIDTH * decade // decades
        parts.append(f'<path d="M{x} {_TOP - 4}V{bottom}" stroke="{_INK}" opacity="0.4"/>')
        parts.append(f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{10**decade:,}</text>')
    for row, (name, ratio) in enumerate(ratios.items()):
        y, length = _TOP + _ROW * row, round(_WIDTH * max(log10(ratio), 0) / decades)
        colour = _LAST_BAR if row == len(ratios) - 1 else _BAR
        parts.append(f'<text x="{_LEFT - 8}" y="{y + 14}" text-anchor="end">{name}</text>')
        parts.append(f'<rect x="{_LEFT}" y="{y}" width="{length}" height="{_ROW - 6}" fill="{colour}"/>')
        parts.append(f'<text x="{_LEFT + length + 6}" y="{y + 14}">{ratio:,.0f}</text>')
    size = f'width="{_LEFT + _WIDTH + 60}" height="{bottom + 26}"'
    style = f'font-family="sans-serif" font-size="13" fill="{_INK}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>\n"])
