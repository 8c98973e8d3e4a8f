"""How a result shows itself in a notebook, without its module knowing the viewer."""

from importlib import import_module


class Displayable:
    def _repr_html_(self) -> str | None:
        """The viewer; or None, which means plain text, for a large result."""
        html: str | None = import_module("homolog.report.viewing").notebook_html(self)
        return html
