"""Draw the pictures of the README and the docs again: python docs/images/make.py

The learning curves need the `train` extra.
"""

from pathlib import Path

import sackson_envs as se
from sackson_envs.bots.networks.weights import read_weights
from sackson_envs.bots.trained import NETWORKS
from sackson_envs.core.scenes import scene
from sackson_envs.render import palette, svg
from sackson_envs.render.shapes import Scene, Text
from sackson_envs.render.sheet import PANEL_WIDTH, paper
from sackson_envs.train.curve import plot_curve

FOLDER = Path(__file__).parent
BANNER_HEIGHT, TITLE_HEIGHT, GAP = 700, 70, 24
TRIM = 6  # Cuts the rim off a board's own sheet.


def played(name: str, seed: int, **options: object) -> se.Record:
    state, bot = se.game(name, **options).new(seed), se.bot("greedy", seed)
    while not state.over:
        state.apply(bot.act(state))
    return se.Record.of(state)


def midgame(record: se.Record, share: float, phase: str) -> se.State:
    """The first position after a share of the game that is in the phase, with a choice."""
    states = record.states()
    return next(
        state
        for state in states[int(share * len(states)) :]
        if state.to_dict()["phase"] == phase
        and len(state.legal_actions()) > 2
        and not state.action_name(state.legal_actions()[0]).startswith("switch")
    )


def banner(states: list[se.State]) -> str:
    """The boards side by side on one sheet, without their panels."""
    left, titles, boards = GAP, [], []
    for state in states:
        whole = scene(state)
        width, height = whole.width - PANEL_WIDTH - 4 * TRIM, whole.height - 2 * TRIM
        tall = BANNER_HEIGHT - TITLE_HEIGHT - GAP // 2
        wide = round(width * tall / height)
        boards.append(
            f'<svg x="{left}" y="{TITLE_HEIGHT}" width="{wide}" height="{tall}" '
            f'viewBox="{TRIM} {TRIM} {width} {height}">'
            f"{''.join(map(svg.element, whole.shapes))}</svg>\n"
        )
        titles.append(
            Text((left + wide / 2, 42), state.game.rules.title, 30, palette.INK, bold=True)
        )
        left += wide + GAP
    sheet = Scene(left, BANNER_HEIGHT, (paper(left, BANNER_HEIGHT), *titles), "The three games")
    return svg.document(sheet).replace("</svg>", "".join(boards) + "</svg>")


def curves() -> None:
    """The learning curves of the package's networks, which their files hold."""
    for path in Path(str(NETWORKS)).glob("*/*.npz"):
        header = read_weights(path)[1]
        game, recipe = (
            se.game(path.stem),
            {"ppo": "PPO", "alphazero": "AlphaZero"}[path.parent.name],
        )
        picture = FOLDER / f"curve-{path.parent.name}-{path.stem}.png"
        plot_curve(header["curves"], f"{game.rules.title}: {recipe}", game.num_players, picture)


def main() -> None:
    thrust = played("thrust", 3)
    positions = {
        "thrust": midgame(thrust, 0.1, "move"),
        "hex_thrust": midgame(played("hex_thrust", 1), 0.3, "move"),
        "passage": midgame(played("passage", 3), 0.45, "place"),
        "passage_triangle": midgame(
            played("passage", 2, players=3, board="triangle"), 0.6, "place"
        ),
    }
    for name, state in positions.items():
        state.draw(legal=True).save(FOLDER / f"{name}.svg")
    (FOLDER / "games.svg").write_text(banner(list(positions.values())[:3]), "utf-8")
    se.plot_planes(positions["thrust"]).save(FOLDER / "planes.svg")
    se.analyse(positions["thrust"]).draw().save(FOLDER / "analysis.svg")
    thrust.export(FOLDER / "replay.gif")
    curves()


if __name__ == "__main__":
    main()
