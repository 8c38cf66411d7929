"""`alphabeta:NODES` and `expert`. Neither uses a random number, so no result here varies."""

import pickle
import signal
from itertools import combinations

import gymnasium
import numpy as np
import pytest
from helpers import every_combination, random_game, same, short

import sackson_envs as se
from sackson_envs import kernels
from sackson_envs.base.threads import NO_HALT
from sackson_envs.bots.search import alphabeta
from sackson_envs.bots.search.transpositions import INFINITY, new_table
from sackson_envs.engine.hooks import POINT
from sackson_envs.games.passage import geometry
from sackson_envs.games.passage.ai import steiner
from sackson_envs.games.passage.text import passages_in
from sackson_envs.jit.compiler import entry
from sackson_envs.jit.scratch import scratch


def win_rate(game, bots, games):
    return se.arena(game, bots, games, seed=5).ratings[0].win_rate


def some_positions(game, count=6):
    states = [state.copy() for state in random_game(game, 3) if len(state.legal_actions()) > 1]
    return se.Positions.of(states[:: max(1, len(states) // count)])


@every_combination
def test_expert_plays_every_game_alike_on_any_threads_after_any_others_and_with_any_dice(
    name, options
):
    positions, bot = some_positions(se.game(name, **short(name, options)), 4), se.bot("expert")
    together = bot.act_batch(positions)
    positions.step(together)
    alone = [
        bot.act(se.load_state(state.to_dict(), seed=k)) for k, state in enumerate(positions[::-1])
    ]
    assert together.tolist() == alone[::-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "bots", "games", "least"),
    [
        ("thrust", {}, ["alphabeta:2000", "mcts:100"], 40, 0.85),
        ("thrust", {}, ["expert", "alphabeta:2000"], 10, 0.75),
        ("hex_thrust", {"players": 2}, ["expert", "greedy"], 10, 0.85),
        ("hex_thrust", {"players": 3}, ["expert", "greedy"], 6, 0.6),
        ("passage", {}, ["expert", "greedy"], 60, 0.65),
        ("passage", {"variant": "skill", "max_rounds": 30}, ["expert", "greedy"], 20, 0.8),
        ("passage", {"players": 4}, ["expert", "greedy"], 400, 0.28),
        ("passage", {"variant": "skill", "max_rounds": 30}, ["alphabeta:500", "random"], 6, 0.8),
    ],
)
def test_strength(name, options, bots, games, least):
    assert win_rate(se.game(name, **options), bots, games) > least


def minimax(state, player, depth):
    """The search's depth rules, without its pruning or its table."""
    if depth <= 0 or state.over:
        p, tables = se.Positions.of(state).array[0], state.game.tables
        return kernels.evaluate(tables, p, player) - kernels.evaluate(tables, p, 1 - player)
    values, actions = [], state.legal_actions()
    for action in actions:
        (child := state.copy()).apply(action)
        cost = 4 if child.player != state.player and len(actions) > 1 else 1
        values.append(minimax(child, player, depth - cost))
    return max(values) if state.player == player else min(values)


def test_alphabeta_finds_the_value_of_minimax_through_turns_of_several_actions():
    game, phases = se.game("thrust"), set()
    for state in some_positions(game, 25):
        work = alphabeta.new_workspace(game.rules, new_table(1, 1000))
        work.tallies[0], task = (0, 10**9, state.player, 0, 0), (-INFINITY, INFINITY, 9, 9)
        value, *_ = alphabeta.search(game.rules.board, work, state.array, task, None, NO_HALT)
        assert value / POINT == minimax(state, state.player, 9)
        phases.add(state.to_dict()["phase"])
    assert len(phases) > 1


@pytest.mark.parametrize("nodes", [1, 2, 3, 7])
def test_the_smallest_budgets_still_give_a_legal_action_and_values(nodes):
    positions = some_positions(se.game("thrust"))
    positions.step(se.bot(f"alphabeta:{nodes}").act_batch(positions))
    for state in positions:
        assert list(se.analyse(state, f"alphabeta:{nodes}").values) == state.legal_actions()


@pytest.mark.parametrize("game", [se.game("passage"), se.game("hex_thrust", players=3)])
def test_alphabeta_names_expert_where_it_cannot_play(game):
    with pytest.raises(se.InvalidOptionError, match="expert"):
        se.selfplay(game, "alphabeta:100", 1)


@pytest.mark.parametrize(
    "spec", ["alphabeta", "alphabeta:0", "alphabeta:1e3", f"alphabeta:{10**12}", "expert:5"]
)
def test_a_bad_spec_is_refused(spec):
    with pytest.raises(se.InvalidOptionError):
        se.bot(spec)


def test_they_are_opponents_and_pickle():
    id, bot = "sackson/Thrust-v0", pickle.loads(pickle.dumps(se.bot("alphabeta:300")))
    for opponent in (bot, "expert"):
        env, envs = (
            gymnasium.make(id, opponent=opponent),
            gymnasium.make_vec(id, 2, opponent=opponent),
        )
        one, many = env.reset(seed=4)[0], envs.reset(seed=[4, 5])[0]
        for _ in range(3):
            actions = many["action_mask"].argmax(axis=1)
            one, many = env.step(actions[0])[0], envs.step(actions)[0]
        assert same(one["observation"], many["observation"][0])


@pytest.mark.parametrize(
    "call",
    [
        lambda state, nodes: se.bot(f"alphabeta:{nodes}").act(state),
        lambda state, nodes: se.analyse(state, f"alphabeta:{nodes}"),
        se.solve,
    ],
)
def test_ctrl_c_stops_a_search_that_would_take_hours(call):
    state = se.game("thrust").new(0)
    call(state, 10)
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            call(state, 10**10)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)


@entry
def pegs_needed(boards, positions):
    prices = scratch(steiner.PRICES)
    steiner.set_prices(boards[0], positions[0], 1, 1, prices)
    return steiner.cost_to_link(boards[0], positions[0].pegs[0], prices, 1)


def pegs_needed_by_trying(state, most):
    """Through every set of up to `most` new pegs."""
    _, links = passages_in(state.game.rules.board, state.array)
    through = list(zip(links, (1, 8, 9), strict=True))
    own = int(state.array["pegs"][0, 0])

    def wins(pegs):
        for edge in geometry.EDGE_HOLES:
            for hole in (h for h in range(64) if (pegs & edge) >> h & 1):
                group, before = 1 << hole, 0
                while group != before:
                    before = group
                    for passages, step in through:
                        group |= ((group & passages) << step | group >> step & passages) & pegs
                if sum(bool(group & e) for e in geometry.EDGE_HOLES) >= state.game.options["edges"]:
                    return True
        return False

    free = [1 << hole for hole in geometry.NAMES if not own >> hole & 1]
    counts = (
        n for n in range(most + 1) if any(wins(own | sum(new)) for new in combinations(free, n))
    )
    return next(counts, most + 1)


@pytest.mark.parametrize("edges", [2, 3, 4])
@pytest.mark.parametrize("board", ["square", "triangle"])
def test_the_steiner_tree_has_the_fewest_pegs(board, edges):
    game, rng, found = (
        se.game("passage", board=board, edges=edges),
        np.random.default_rng(edges),
        set(),
    )
    for seed in range(14):
        holes = rng.permutation(list(geometry.HOLES))[: 4 + 2 * edges + 2 * seed].tolist()
        pegs = dict.fromkeys(holes, 0) | {holes[0]: 1}
        turn = {"pegs": pegs, "masters": holes[1::-1], "round": 1, "phase": "master"}
        state = se.load_state(game.new(seed).to_dict() | turn)
        found.add(needed := min(pegs_needed(game.rules.board, state.array), 3))
        assert needed == pegs_needed_by_trying(state, 2)
    assert len(found) > 1
