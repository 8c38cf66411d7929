"""The compiled bots, and self-play. All seeds are fixed, so no result here varies."""

import pickle
from copy import deepcopy

import numpy as np
import pytest
from helpers import (
    every_combination,
    every_game,
    first_legal,
    play_chunks,
    random_game,
    same,
    short,
    thrust,
)

import sackson_envs as se
from sackson_envs.engine import hooks
from sackson_envs.engine.position import MAX_LEGAL, MAX_PLAYERS, legal_action
from sackson_envs.jit.compiler import entry
from sackson_envs.matches import run as runner


def win_rate(name, bot, others, games):
    game = se.game(name)
    seats = range(game.num_players)
    lineups = [[bot if player == seat else others for player in seats] for seat in seats]
    results = [se.selfplay(game, lineups[seat], games // len(seats), seat) for seat in seats]
    return np.mean([results[seat].wins[:, seat].mean() for seat in seats])


@pytest.mark.parametrize(
    ("name", "rate"), [("thrust", 0.95), ("hex_thrust", 0.8), ("passage", 0.95)]
)
def test_greedy_beats_random(name, rate):
    assert win_rate(name, "greedy", "random", 1800) >= rate


@pytest.mark.parametrize(
    ("name", "games", "rate"), [("thrust", 20, 0.75), ("hex_thrust", 12, 0.3), ("passage", 80, 0.5)]
)
@pytest.mark.slow
def test_search_beats_greedy(name, games, rate):
    assert win_rate(name, "mcts:1000", "greedy", games) >= rate


def test_greedy_takes_the_best_capture():
    state = thrust("b7:0r c8:1g b10:1r d1:0b d9:1b")
    assert state.action_name(se.bot("greedy").act(state)) == "b7R"


@entry
def foreseen_and_played(boards, positions, foreseen, played):
    for i in range(len(positions)):
        hooks.foresee(boards[0], positions[i], foreseen[i])
        for k in range(positions[i].num_legal):
            action = legal_action(positions[i], k)
            hooks.standings_after(boards[0], positions[i], action, played[i, k])


@every_combination
def test_greedy_foresees_exactly_the_standings_that_playing_gives(name, options):
    batch = se.game(name, **options).batch(40, 0, 1)
    batch.reset()
    for _ in range(150):
        foreseen, played = np.zeros((2, len(batch), MAX_LEGAL, MAX_PLAYERS))
        foreseen_and_played(batch.game.rules.board, batch.positions().array, foreseen, played)
        assert same(foreseen, played) and played.any()
        batch.step(batch.random_actions())


@every_combination
@pytest.mark.parametrize("spec", ["random", "greedy", "mcts:30"])
def test_bots_play_legal_games_whatever_the_threads(name, options, spec):
    game = se.game(name, **short(name, options))
    one, two = (se.selfplay(game, spec, 4, seed=1, threads=threads) for threads in (1, 2))
    assert same(one.scores, two.scores) and one.steps == two.steps
    (chunk,) = play_chunks(game, spec, 4, seed=1, log=True)
    for i in range(4):
        end = chunk.final_state(game, i)
        assert end.over and len(end.moves) == one.lengths[i]
        assert end.scores() == one.scores[i].tolist()


@pytest.mark.parametrize("spec", ["greedy", "mcts:300"])
def test_a_bots_move_does_not_change_with_the_dice_to_come(spec):
    for state in random_game(se.game("passage", max_rounds=15), 0):
        if not state.over:
            futures = [se.load_state(state.to_dict(), seed) for seed in range(3)]
            assert len({se.bot(spec, seed=0).act(future) for future in futures}) == 1


def test_a_users_bot_does_not_see_the_real_dice():
    class Peeker:
        def act(self, state):
            action = state.legal_actions()[0]
            state.apply(action)
            foreseen.append(state.moves[-1])
            return action

    foreseen, game = [], se.game("passage", max_rounds=20)
    (chunk,) = play_chunks(game, Peeker(), 1, seed=0, log=True)
    moves = chunk.final_state(game, 0).moves
    hits = [guess == move for guess, move in zip(foreseen, moves, strict=True) if move[1]]
    assert len(hits) == 40 and sum(hits) < 5


@every_game
@pytest.mark.parametrize("spec", ["greedy", "mcts:30"])
def test_a_bot_moves_in_every_game_of_a_batch(name, spec):
    answers = []
    for threads in (1, 2):
        batch = se.game(name).batch(200, 0, threads)
        before = batch.reset()
        answers.append(se.bot(spec, seed=0).act_batch(batch))
        assert before.action_mask[np.arange(200), answers[-1]].all()
        assert same(batch.observe(), before)
    assert same(*answers)


def test_selfplay_takes_functions_and_reports_progress():
    game, counts = se.game("thrust"), []
    result = se.selfplay(game, first_legal, 300, seed=4, progress=counts.append)
    state = game.new(4)
    while not state.over:
        state.apply(state.legal_actions()[0])
    assert result.scores[0].tolist() == state.scores()
    assert (sum(counts), result.steps) == (300, result.lengths.sum())


def test_a_games_result_depends_only_on_the_seed_and_its_number():
    game = se.game("passage", players=4)
    (tail,) = play_chunks(game, "random", 5, seed=3, first=995)
    assert same(tail.lengths, se.selfplay(game, "random", 1000, seed=3).lengths[995:])


def test_a_game_longer_than_the_log_is_logged_whole(monkeypatch):
    game = se.game("passage")
    (whole,) = play_chunks(game, "random", 3, seed=0, log=True)
    monkeypatch.setattr(runner, "_LOG_MOVES", 50)
    (pieced,) = play_chunks(game, "random", 3, seed=0, log=True)
    assert same(whole.log[1:], pieced.log[1:])


@pytest.mark.parametrize("clone", [deepcopy, lambda bot: pickle.loads(pickle.dumps(bot))])
def test_a_copied_bot_makes_the_same_choices(clone):
    state, bot = se.game("passage").new(0), se.bot("random")
    twin = clone(bot)
    choices = [bot.act(state) for _ in range(10)]
    assert choices == [twin.act(state) for _ in range(10)] and len(set(choices)) > 1


def test_a_bot_cannot_act_after_the_end():
    with pytest.raises(se.OrderError, match="game is over"):
        se.bot("random").act(thrust("a9:1r", phase="over"))


def test_greedy_with_a_probability_mixes_greedy_and_random():
    def scores(spec):
        return se.selfplay("thrust", [spec, "random"], 20, seed=0).scores.tolist()

    assert (scores("greedy:0"), scores("greedy:1.0")) == (scores("random"), scores("greedy"))
    deals = se.game("thrust").deal(4000, seed=0)
    best = se.bot("greedy", 0).act_batch(deals)
    low, mixed, high = (
        np.mean(se.bot(spec, 1).act_batch(deals) == best)
        for spec in ("random", "greedy:0.3", "greedy")
    )
    assert (mixed - low) / (high - low) == pytest.approx(0.3, abs=0.05)
    assert se.bot("Greedy: .30").name == "greedy:0.3"
    for bad in ("greedy:", "greedy:1.5", "greedy:-0.1", "greedy:nan", "greedy:30%"):
        with pytest.raises(se.InvalidOptionError, match="The P in greedy:P"):
            se.bot(bad)
