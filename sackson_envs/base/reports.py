"""Results as tables: in plain text, in a notebook, in pandas, and as CSV and JSON."""

import csv
import dataclasses
import io
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

import numpy as np

from sackson_envs.base.checks import require
from sackson_envs.base.types import FilePath
from sackson_envs.base.writing import atomic_write

Row = dict[str, Any]
LINE_WIDTH = 100  # The letters that JupyterLab fits on a line in a window of 1,280 pixels.
_FORMULA_SIGNS = ("=", "+", "-", "@")  # A spreadsheet runs a cell that begins with one.


def one_line(message: object) -> str:
    """Join a message's lines, and escape the control characters that a terminal would obey."""
    line = " ".join(str(message).split())
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def tabulate(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Align the cells in columns: the first `left` to the left, and the others to the right."""
    lines = [[one_line(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if column < left else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in lines
    )


def rounded(value: str | float | tuple[float, float] | None, form: str) -> str:
    """Format a figure or an interval. Text stays as it is, and `None` or NaN is left blank."""
    if isinstance(value, str):
        return value
    if isinstance(value, tuple):
        return " to ".join(rounded(end, form) for end in value)
    return "" if value is None or math.isnan(value) else format(value, form)


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1

    def __str__(self) -> str:
        """Write the table. Columns that would make its lines too long go into a table below it."""
        header, rows, left = self

        def text(columns: list[int]) -> str:
            top, *body = ([row[i] for i in (*range(left), *columns)] for row in (header, *rows))
            return tabulate(top, body, left)

        blocks: list[list[int]] = [[]]
        for i in range(left, len(header)):
            blocks[-1].append(i)
            moved = 1 + header[i].endswith(" interval")  # An interval stays beside its figure.
            if len(blocks[-1]) > moved and len(text(blocks[-1]).partition("\n")[0]) > LINE_WIDTH:
                blocks[-1:] = blocks[-1][:-moved], blocks[-1][-moved:]
        return "\n\n".join(map(text, blocks))

    def html(self) -> str:
        def line(cells: Sequence[str], tag: str) -> str:
            return "".join(
                f'<{tag} style="text-align:{"left" if column < self.left else "right"}">'
                f"{_text(cell)}</{tag}>"
                for column, cell in enumerate(cells)
            )

        head = f"<thead><tr>{line(self.header, 'th')}</tr></thead>"
        body = "".join(f"<tr>{line(row, 'td')}</tr>" for row in self.rows)
        return f"<table>{head}<tbody>{body}</tbody></table>"


def _text(words: str) -> str:
    return escape(one_line(words))


class Result(ABC):
    """A dataclass that shows itself as rounded tables, and gives its exact figures as data."""

    @abstractmethod
    def _parts(self) -> list[str | Table]:
        """List the lines and tables that are shown, from top to bottom."""

    @abstractmethod
    def _rows(self) -> list[Row]:
        """List the exact figures of the main table, as a dict for each row."""

    def __repr__(self) -> str:
        parts = (one_line(part) if isinstance(part, str) else str(part) for part in self._parts())
        return "\n".join(parts)

    def _repr_html_(self) -> str:
        parts = (
            f"<p>{_text(part)}</p>" if isinstance(part, str) else part.html()
            for part in self._parts()
            if part
        )
        # Without these classes, a notebook would take what stands between dollar signs for TeX.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def to_dict(self) -> dict[str, Any]:
        """Give all the fields as JSON data.

        Returns:
            A dict, in which arrays are lists, and a number that is not finite is `None`.
        """
        return _plain(self)

    def to_pandas(self) -> Any:
        """Give the main table, without rounding.

        Returns:
            A `DataFrame`. Each interval has two columns, whose names end in `_low` and `_high`.

        Raises:
            MissingExtraError: Without pandas.
        """
        return require("pandas", "notebook").DataFrame(map(_flat, self._rows()))

    def to_csv(self, path: FilePath) -> None:
        """Write the table of `to_pandas`, for which this needs no pandas.

        Args:
            path: The file. A name that a spreadsheet would take for a formula gets a `'` in front.
        """
        rows, text = [_flat(row) for row in self._rows()], io.StringIO()
        cells = [[_inert(cell) for cell in row.values()] for row in rows]
        csv.writer(text).writerows([rows[0], *cells])
        with atomic_write(path) as file:
            file.write(text.getvalue().encode())


def _flat(row: Row) -> Row:
    flat = {}
    for name, value in row.items():
        if name.endswith("_interval"):
            stem = name.removesuffix("_interval")
            flat[f"{stem}_low"], flat[f"{stem}_high"] = value or (None, None)
        else:
            flat[name] = value
    return flat


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    return "'" * (text := one_line(cell)).startswith(_FORMULA_SIGNS) + text


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        fields = dataclasses.fields(value)
        value = {f.name: getattr(value, f.name) for f in fields if f.metadata.get("is_data", True)}
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, np.ndarray):
        return _plain(value.tolist()) if value.dtype.kind == "f" else value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
