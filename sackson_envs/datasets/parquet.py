"""The files of a dataset and their checks. Each holds consecutive games, one in a row."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sackson_envs.base.checks import brief, require, require_format, whole_number
from sackson_envs.base.errors import InvalidFileError, SacksonError, raising_as
from sackson_envs.base.files import parse_json
from sackson_envs.base.limits import MAX_GAMES
from sackson_envs.base.resources import check_memory
from sackson_envs.base.types import Array
from sackson_envs.base.version import __version__
from sackson_envs.base.writing import atomic_write
from sackson_envs.core.chunk import Chunk
from sackson_envs.core.game import Game, stored_game
from sackson_envs.core.starts import checked_start
from sackson_envs.core.state import State
from sackson_envs.engine import move_lists
from sackson_envs.engine.position import NO_THROW, PLAYING, TRUNCATED
from sackson_envs.engine.reading import position_dict

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq
else:
    pa = require("pyarrow", "dataset")
    pq = require("pyarrow.parquet", "dataset")

DATASET_FORMAT = 1
SCHEMA = pa.schema(
    [
        ("game", pa.int64()),
        ("start", pa.string()),
        ("actions", pa.list_(pa.int16())),
        ("dice", pa.list_(pa.string())),
        ("scores", pa.list_(pa.int32())),
        ("truncated", pa.bool_()),
    ]
)
_KEY = b"sackson"
_HEADER_KEYS = ("format", "game", "options", "bots", "seed")
_TEXTS = ("start", "dice.list.element")
_BYTES_PER_VALUE = 16


@dataclass(frozen=True)
class Source:
    """The game, the bots and the seed that fix a dataset's games. Every file holds them."""

    game: Game
    bots: tuple[str, ...]
    seed: int

    def __str__(self) -> str:
        return f"{self.game} between {brief(list(self.bots))} with seed {brief(self.seed)}"


@dataclass(frozen=True)
class Part:
    """One file, and the numbers of its games."""

    path: Path
    games: range


def rows_of(game: Game, chunk: Chunk) -> "pa.Table":
    """Turn a logged chunk into a table, with a row for each game."""
    (dealt, actions, throws), count = chunk.log, len(chunk.scores)
    encode = json.JSONEncoder(separators=(",", ":")).encode
    written = (game.rules.write(dealt[i : i + 1]) for i in range(count))
    starts = [encode(position_dict(game.rules, fields)) for fields in written]
    ends = np.concatenate([[0], np.cumsum(chunk.lengths)])
    thrown = np.flatnonzero(throws != NO_THROW)
    dice = pa.array(game.rules.throw_names, pa.string()).take(throws[thrown])
    columns = [
        np.arange(chunk.first, chunk.first + count),
        starts,
        pa.ListArray.from_arrays(ends, actions),
        pa.ListArray.from_arrays(np.searchsorted(thrown, ends), dice),
        pa.ListArray.from_arrays(np.arange(count + 1) * game.num_players, chunk.scores.ravel()),
        chunk.truncated,
    ]
    return pa.table(columns, SCHEMA.names).cast(SCHEMA)


def results_of(game: Game, rows: "pa.Table") -> Chunk:
    """Read the scores and lengths from a table of consecutive games."""
    scores = flat(rows, "scores")[0].to_numpy().astype(np.int64).reshape(-1, game.num_players)
    lengths, truncated = flat(rows, "actions")[1], rows["truncated"].to_numpy()
    return Chunk(rows["game"][0].as_py(), scores, lengths, truncated)


def flat(rows: "pa.Table", name: str) -> tuple["pa.Array", Array]:
    """Flatten a column of lists. Returns all the items in order, and the number in each row."""
    lists = rows[name].combine_chunks()
    return lists.flatten(), np.diff(lists.offsets.to_numpy()).astype(np.int64)


def write_part(folder: Path, source: Source, tables: Sequence["pa.Table"]) -> None:
    """Write tables of consecutive games as one file, whole or not at all."""
    values = (DATASET_FORMAT, source.game.name, source.game.options, source.bots, source.seed)
    header = json.dumps(dict(zip(_HEADER_KEYS, values, strict=True), release=__version__))
    rows = pa.concat_tables(tables).replace_schema_metadata({_KEY: header})
    with atomic_write(folder / f"games-{rows['game'][0].as_py():012}.parquet") as file:
        pq.write_table(rows, file, compression="zstd", write_page_checksum=True)


def survey(folder: Path) -> tuple[Source | None, list[Part]]:
    """Find a folder's source, which is `None` if it has no games, and its parts in order."""
    source, parts = None, []
    for path in sorted(folder.glob("[!._]*.parquet")):
        with _opened(path) as (found, file):
            numbers = _checked(file.read(["game"]))["game"].to_numpy()
            if not len(numbers) or np.any(np.diff(numbers) != 1):
                raise InvalidFileError("It must hold games with consecutive numbers.")
            first = whole_number("A game's number", numbers[0], 0, MAX_GAMES)
        if found != (source := source or found):
            raise InvalidFileError(
                f"{path} holds {found}, but the files before it hold {source}. "
                "Give each dataset a folder of its own."
            )
        parts.append(Part(path, range(first, first + len(numbers))))
    parts.sort(key=lambda part: part.games.start)
    for before, part in pairwise(parts):
        if part.games.start < before.games.stop:
            raise InvalidFileError(
                f"{before.path} and {part.path} both hold game {part.games.start}."
            )
    return source, parts


def gaps(parts: Sequence[Part], games: int) -> list[range]:
    """List the runs of games among the first `games` that no part holds."""
    starts = [0, *(part.games.stop for part in parts)]
    stops = [*(part.games.start for part in parts), games]
    found = (range(start, min(stop, games)) for start, stop in zip(starts, stops, strict=True))
    return [gap for gap in found if gap]


def read_part(source: Source, part: Part, columns: Sequence[str] | None = None) -> "pa.Table":
    """Read a part's rows. Check their types and that nothing is missing, but not their moves."""
    with _opened(part.path) as (found, file):
        rows = _checked(file.read(columns))
        if found != source or not np.array_equal(rows["game"].to_numpy(), part.games):
            raise InvalidFileError("It has changed since the dataset was opened.")
        if np.any(flat(rows, "scores")[1] != source.game.num_players):
            raise InvalidFileError(f"Each game must have {source.game.num_players} scores.")
        return rows


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Source, "pq.ParquetFile"]]:
    """Open a part, with its source. Errors inside the block get the file's name."""
    try:
        with raising_as(InvalidFileError, f"{path}:"), open(path, "rb") as stream:
            with pq.ParquetFile(stream) as plain:
                source, about = _source_of(plain.schema_arrow), plain.metadata
            _check_size(about)
            # As dictionaries, texts that a file repeats take their memory only once.
            texts = [i for i in range(about.num_columns) if about.schema[i].path in _TEXTS]
            options = {"read_dictionary": texts, "page_checksum_verification": True}
            with pq.ParquetFile(stream, metadata=about, **options) as file:
                yield source, file
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if getattr(error, "errno", None):
            raise
        raise InvalidFileError(f"{path} is cut off, damaged or not Parquet: {error}") from None


def _source_of(schema: "pa.Schema") -> Source:
    if (text := (schema.metadata or {}).get(_KEY)) is None:
        raise InvalidFileError("It lacks the header of a sackson-envs dataset.")
    header: Any = parse_json(text, "Its header")
    version = header.get("format") if isinstance(header, dict) else None
    require_format("Its format", version, DATASET_FORMAT, InvalidFileError)
    if set(header) - {"release"} != set(_HEADER_KEYS) or not isinstance(header["options"], dict):
        raise InvalidFileError(f"Its header must have {', '.join(_HEADER_KEYS)}: {brief(header)}.")
    game, bots = stored_game(header["game"], header["options"]), header["bots"]
    if not isinstance(bots, list) or list(map(type, bots)) != [str] * game.num_players:
        raise InvalidFileError(f"Its bots must be {game.num_players} names, not {brief(bots)}.")
    if not schema.equals(SCHEMA):
        wanted = ", ".join(f"{field.name} ({field.type})" for field in SCHEMA)
        raise InvalidFileError(f"Its columns must be {wanted}.")
    return Source(game, tuple(bots), whole_number("Its seed", header["seed"], 0))


def _check_size(about: "pq.FileMetaData") -> None:
    """Refuse a file that would not fit in memory when unpacked, by the counts in its footer."""
    groups = map(about.row_group, range(about.num_row_groups))
    columns = [group.column(i) for group in groups for i in range(group.num_columns)]
    size = sum(c.total_uncompressed_size + _BYTES_PER_VALUE * c.num_values for c in columns)
    check_memory(size, "bytes of games", 1)


def _checked(rows: "pa.Table") -> "pa.Table":
    rows.validate(full=True)
    for name in rows.column_names:
        is_list = pa.types.is_list(rows[name].type)
        if rows[name].null_count or (is_list and flat(rows, name)[0].null_count):
            raise InvalidFileError(f"Its column {name} has missing values.")
    return rows


def retraced(game: Game, part: Part, rows: "pa.Table", payoff: Array) -> list[Array]:
    """Replay and check some games. Returns each step's position, action, return and game."""
    numbers, at = rows["game"].to_numpy(), 0
    stated = results_of(game, rows)
    actions = flat(rows, "actions")[0].to_numpy().astype(np.int64)
    dice, throw_counts = flat(rows, "dice")
    known = {name: number for number, name in enumerate(game.rules.throw_names)}
    by_entry = np.array([known.get(name, -1) for name in dice.dictionary.to_pylist()], np.int64)
    throws = by_entry[dice.indices.to_numpy()]
    starts = np.zeros(len(rows), game.rules.position_dtype)
    try:
        for at, text in enumerate(rows["start"]):
            starts[at] = _start(game, text.as_py())
        if len(unknown := np.flatnonzero(throws < 0)):
            at = np.searchsorted(np.cumsum(throw_counts), unknown[0], "right")
            raise InvalidFileError(f"{brief(dice[unknown[0]].as_py())} is not a throw.")
        moves = actions, stated.lengths, throws, throw_counts
        played = move_lists.retrace_games(game.rules, payoff, starts, *moves)
        if misfit := _misfit(game, stated, actions, played):
            at, reason = misfit
            raise InvalidFileError(reason)
    except SacksonError as error:
        raise InvalidFileError(f"{part.path}, game {numbers[at]}: {error}") from None
    of_step = np.repeat(np.arange(len(rows)), stated.lengths)
    returns = played.rewards[of_step, played.positions["player"]].astype(np.float32)
    return [played.positions, actions, returns, numbers[of_step]]


def _start(game: Game, text: str) -> Array:
    position = parse_json(text.encode(), "Its start")
    if not isinstance(position, dict):  # Text would be taken for the name of a file to open.
        raise InvalidFileError(f"Its start must be a position's dict, not {brief(position)}.")
    return checked_start(game, position)[0][0]


def _misfit(
    game: Game, stated: Chunk, actions: Array, played: move_lists.Retraced
) -> tuple[int, str] | None:
    """Find the first game that does not play as its row says, and describe its fault."""
    if played.fault == move_lists.ILLEGAL_ACTION:
        move = played.step - stated.lengths[: played.game].sum() + 1
        state = State(game, played.ends[played.game :][:1], game.new(0).dice)
        action = int(actions[played.step])
        in_range = 0 <= action < game.num_actions
        reason = state.refusal(action) if in_range else f"There is no action {action}."
        return played.game, f"Move {move}: {reason}"
    if played.fault != move_lists.FITS:
        amount = "fewer" if played.fault == move_lists.TOO_FEW_THROWS else "more"
        return played.game, f"It lists {amount} throws of the dice than its moves lead to."
    status = played.ends["status"]
    for wrong, reason in (
        (status == PLAYING, "Its moves stop before the game is over."),
        ((status == TRUNCATED) != stated.truncated, "Its moves contradict its flag `truncated`."),
        ((played.scores != stated.scores).any(axis=1), "Its moves lead to other scores."),
    ):
        if wrong.any():
            return int(wrong.argmax()), reason
    return None
