"""The records that `sackson selfplay --save` writes."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from sackson_envs.bots.chunks import Chunk
from sackson_envs.bots.kinds import Bot
from sackson_envs.core.errors import InvalidOptionError
from sackson_envs.core.game import Game
from sackson_envs.core.limits import MAX_NAME_LENGTH
from sackson_envs.core.record import Record

HELP = "write records: the first game to a .json file, or all of --games into a folder"


def check_target(path: str, games: Sequence[Game], count: int | None) -> None:
    """Refuse, before any game is played, what `saved` could not write."""
    if not _is_file(path):
        if count is None:
            raise InvalidOptionError(
                "--save with a folder writes a file for each game, so it needs --games. "
                "A name that ends in .json gets the first game alone."
            )
    elif len(games) > 1:
        raise InvalidOptionError("--save with a .json file needs a GAME.")
    elif not Path(path).parent.is_dir():
        raise InvalidOptionError(f"Cannot save to {path}: its folder does not exist.")


def saved(
    chunks: Iterator[Chunk], path: str, game: Game, bots: Sequence[Bot], seed: int
) -> Iterator[Chunk]:
    """Pass logged chunks on, and write their games on the way."""
    names = [bot.name[-MAX_NAME_LENGTH:] for bot in bots]
    for chunk in chunks:
        if not _is_file(path):
            Path(path).mkdir(parents=True, exist_ok=True)
            for i in range(len(chunk.scores)):
                file = Path(path, f"{game.name}-seed{seed}-{chunk.first + i:06}.json")
                Record.of(chunk.final_state(game, i), names).save(file)
        elif chunk.first == 0:
            Record.of(chunk.final_state(game, 0), names).save(path)
        yield chunk


def _is_file(path: str) -> bool:
    return path.lower().endswith(".json")
