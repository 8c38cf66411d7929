"""The solver, and the values that searching bots give."""

import functools
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import every_game, random_game, short, thrust, vectors

import sackson_envs as se

ENDGAMES = sorted(vectors("endgames"), key=lambda line: line["nodes"])
EASY = [se.load_state(line["position"]) for line in ENDGAMES[:12]]


@pytest.mark.parametrize(
    "line",
    [pytest.param(line, marks=[pytest.mark.slow] * (line["nodes"] > 300_000)) for line in ENDGAMES],
    ids=lambda line: line["nodes"],
)
def test_the_solver_matches_another_implementation(line):
    state = se.load_state(line["position"])
    solution = se.solve(state)
    assert {state.action_name(a): m for a, m in solution.margins.items()} == line["margins"]
    assert solution.margins[solution.action] == max(line["margins"].values())
    assert state.to_dict() == line["position"]


def margins_by_trying(state):
    """Through every line of play."""
    known = {}

    def value(position):
        if (key := position.key()) not in known:
            scores, values = position.scores(), margins(position).values()
            best = max if position.player == state.player else min
            known[key] = best(values, default=scores[state.player] - scores[1 - state.player])
        return known[key]

    def margins(position):
        children, _, actions = se.Positions.of(position).expand()
        return {int(action): value(children.state(k, 0)) for k, action in enumerate(actions)}

    return margins(state)


@pytest.mark.parametrize(
    "pieces",
    [
        "m11:0r l12:0g k13:0r m13:1r l14:1g m7:1r",
        "m9:0b n12:0b m11:1b n8:1b l6:1g",
        "l10:0r m11:0g m13:1g l12:1r m5:1r",
    ],
)
def test_hex_thrust_is_solved_as_trying_everything_does(pieces):
    state = thrust(pieces, players=2)
    assert se.solve(state).margins == margins_by_trying(state)
    assert se.solve(state).nodes > 30


def test_a_table_in_which_nearly_all_positions_collide_gives_the_same_proofs(monkeypatch):
    expected = [se.solve(state).margins for state in EASY]
    monkeypatch.setattr("sackson_envs.bots.search.transpositions.MAX_TABLE_BYTES", 1000)
    assert [se.solve(state).margins for state in EASY] == expected


def test_the_budget_is_kept():
    assert se.solve(se.game("thrust").new(0), nodes=50_000) is None
    assert se.solve(EASY[5], nodes=1) is None
    needed = se.solve(EASY[5]).nodes
    assert (
        se.solve(EASY[5], nodes=needed // 3) is None
        and se.solve(EASY[5], 20 * needed).nodes <= 20 * needed
    )


def even(planes, masks):
    return np.zeros(masks.shape), np.full((len(masks), 2), 0.5)


@pytest.mark.parametrize(
    ("name", "bot"),
    [
        *(
            (name, bot)
            for name in ("thrust", "hex_thrust", "passage")
            for bot in ("expert", "mcts:200")
        ),
        ("thrust", "alphabeta:1000"),
        ("thrust", "alphazero:4"),
        ("passage", se.SearchBot(even, 20)),
    ],
)
def test_every_searching_bot_gives_each_action_a_value_and_a_line_that_can_be_played(name, bot):
    states = [state.copy() for state in random_game(se.game(name, **short(name)), 1)]
    for state in states[1 : -1 : len(states) // 4]:
        found = se.analyse(state, bot, seed=0)
        assert list(found.values) == state.legal_actions()
        assert np.isfinite(list(found.values.values())).all()
        assert len(found.line_names) == len(found.line) > 0
        if found.unit != "chance to win":
            assert found.values[found.line[0]] == max(found.values.values())
        assert found.values == se.analyse(state, bot, seed=0).values


def test_values_that_are_called_exact_are_the_solvers_and_the_line_gets_them():
    proven = [(state, found) for state in EASY if (found := se.analyse(state)).exact]
    assert len(proven) > 6 and not se.analyse(se.game("thrust").new(0)).exact
    for state, found in proven:
        assert found.values == se.solve(state).margins
        after, best = state.copy(), max(found.values.values())
        for action in found.line:
            sign = 1 if after.player == state.player else -1
            assert sign * se.solve(after).margins[action] == best
            after.apply(action)


def test_a_win_in_passage_is_seen_through_the_whole_turn():
    game, bot = se.game("passage", variant="skill", edges=2), se.bot("expert")
    state = game.new(1)
    while not state.over:
        state.apply(bot.act(state) if state.player == 0 else state.legal_actions()[-1])
    turn = [each for each in se.Record.of(state).states() if each.to_dict()["phase"] == "dice"][-1]
    found = se.analyse(turn)
    for action in found.line:
        turn.apply(action)
    assert turn.over and max(found.values.values()) == 100 + max(turn.scores())


@every_game
def test_an_analysis_draws_its_values_and_its_line(name):
    found = se.analyse(se.game(name).new(0))
    drawn = ElementTree.fromstring(found._repr_svg_())
    texts = [element.text for element in drawn.iter("{http://www.w3.org/2000/svg}text")]
    assert {found.label(value) for value in found.values.values()} <= set(texts)
    assert texts[texts.index("BEST LINE") + 1].startswith(found.line_names[0])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: se.solve(se.game("passage", variant="skill").new()), "two-player THRUST"),
        (lambda: se.solve(se.game("hex_thrust", players=3).new()), "two-player THRUST"),
        (lambda: se.solve(EASY[0], nodes=0), "nodes must be"),
        (lambda: se.solve(EASY[0], nodes=10**12), "nodes must be"),
        (lambda: se.solve(EASY[0].to_dict()), "on a State"),
        (lambda: se.solve(thrust("a10:0r", phase="over")), "is over"),
        (lambda: se.analyse(thrust("a10:0r", phase="over")), "is over"),
        *(
            (functools.partial(se.analyse, EASY[0], bot), "does not search")
            for bot in ("greedy", "trained", even)
        ),
        (lambda: se.analyse(se.game("passage").new(), "alphabeta:9"), "expert plays every game"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(se.SacksonError, match=words):
        call()


def test_the_best_line_reaches_well_past_the_first_turn():
    lengths = [len(se.analyse(state).line) for state in se.game("thrust").deal(9, 0)]
    assert sorted(lengths)[4] >= 10
