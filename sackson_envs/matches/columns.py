"""The columns of the tables in which self-play, the arena, the exam and the suite report."""

from collections.abc import Iterable, Sequence

from sackson_envs.base.reports import Row, Table, rounded
from sackson_envs.matches.ratings import INTERVAL

# For each field of a result, the heading of its column and the format of its cells.
_COLUMNS = {
    "seat": ("seat", "d"),
    "name": ("bot", "s"),
    "opponent": ("against", "s"),
    "games": ("games", ","),
    "mean_score": ("mean score", ".1f"),
    "win_rate": ("win rate", ".1%"),
    "win_rate_interval": (INTERVAL, ".1%"),
    "mean_margin": ("margin", "z.2f"),
    "margin_interval": (INTERVAL, "z.2f"),
    "elo": ("Elo", "z.0f"),
    "elo_interval": (INTERVAL, "z.0f"),
    "limit_rate": ("at the limit", ".1%"),
    "points_lost": ("points lost a move", ".2f"),
    "points_lost_interval": (INTERVAL, ".2f"),
    "best_rate": ("best moves", ".1%"),
    "illegal_moves": ("illegal", ","),
}


def table_of(rows: Iterable[Row], fields: Sequence[str], form: str = "", left: int = 1) -> Table:
    """Round some fields of each row. A field without a column is its own heading, in `form`."""
    columns = {field: _COLUMNS.get(field, (field, form)) for field in fields}
    cells = [[rounded(row[field], spec) for field, (_, spec) in columns.items()] for row in rows]
    return Table([heading for heading, _ in columns.values()], cells, left)
