"""Elements, with all text escaped."""

from html import escape

from token_audit.model.text import clean


def text(content: str) -> str:
    return escape(clean(content))


def element(tag: str, inner: str = "", /, **attributes: object) -> str:
    """`inner` is markup. An attribute's `_` is written `-`, and `kind` is its class."""
    written = "".join(
        f' {"class" if name == "kind" else name.replace("_", "-")}="{text(str(value))}"'
        for name, value in attributes.items()
        if value != ""
    )
    return f"<{tag}{written}>{inner}</{tag}>"


def share(part: float) -> str:
    """In percent, so that a chart stretches while its text keeps its size."""
    return f"{100 * part:.2f}%"
