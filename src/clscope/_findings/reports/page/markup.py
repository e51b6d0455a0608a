"""Builds HTML in which all text is escaped, unless it is already `Markup`."""

from __future__ import annotations

from html import escape


class Markup(str):
    """Text that is HTML already."""

    __slots__ = ()


def join(*children: str) -> Markup:
    return Markup("".join(child if isinstance(child, Markup) else escape(child) for child in children))


def tag(name: str, *children: str, **attributes: object) -> Markup:
    """Return an element. `tag("p.note")` has the class `note`."""
    name, *classes = name.split(".")
    if any(classes):
        attributes["class"] = " ".join(filter(None, classes))
    spelt = "".join(f' {key}="{escape(str(value))}"' for key, value in attributes.items())
    return Markup(f"<{name}{spelt}>{join(*children)}</{name}>")


def prose(text: str) -> Markup:
    """Set the `quoted` words of a message as code."""
    return join(*(tag("code", part) if number % 2 else part for number, part in enumerate(text.split("`"))))
