import copy
import pickle
from functools import partial

import numpy as np
import pytest
from helpers import every_game, random_game, short

import sackson_envs as se

THRUST = se.game("thrust")


class Indifferent:
    """An evaluator that knows nothing, and notes what it is asked."""

    def __init__(self, game):
        self.players, self.calls = game.num_players, []

    def __call__(self, planes, masks):
        self.calls.append((planes, masks))
        return np.zeros(masks.shape), np.full((len(masks), self.players), 1 / self.players)


def by_lead(planes, masks):
    lead = planes[..., THRUST.plane_names.index("lead")].max(axis=(1, 2))
    return np.zeros(masks.shape), np.stack([lead, 1 - lead], axis=1)


def share_of(state, player):
    scores = state.scores()
    return (scores[player] == max(scores)) / scores.count(max(scores))


def outcomes(state):
    """The mover's share of the win after each legal action; None where the game goes on."""
    found = {}
    for action in state.legal_actions():
        after = state.copy()
        after.apply(action)
        found[action] = share_of(after, state.player) if after.over else None
    return found


@every_game
def test_visits_are_legal_and_the_games_do_not_change(name):
    game = se.game(name, **short(name))
    batch, evaluate = game.batch(7, seed=0), Indifferent(game)
    step = batch.reset()
    for _ in range(9):
        step = batch.step(batch.random_actions())
    before = [batch.state(i) for i in range(7)]
    found = se.search(batch, evaluate, 30, seed=0, noise=0.3)
    assert (found.visits.sum(axis=1) == 30).all()
    assert not found.visits[step.action_mask == 0].any()
    assert (found.visits[range(7), found.actions] == found.visits.max(axis=1)).all()
    assert np.allclose(found.values.sum(axis=1), 1)
    assert [len(planes) for planes, _ in evaluate.calls] == [7] * 31
    assert np.array_equal(evaluate.calls[0][0], step.observation)
    assert np.array_equal(evaluate.calls[0][1], step.action_mask)
    for i, state in enumerate(before):
        assert batch.state(i).to_dict() == state.to_dict()
        assert batch.state(i).dice == state.dice


@every_game
def test_a_win_in_one_is_found_from_every_seat(name):
    game, states, seed = se.game(name, **short(name)), [], 0
    while len({state.player for state in states}) < min(game.num_players, 3) or len(states) < 5:
        seed += 1
        *_, last, _ = (state.copy() for state in random_game(game, seed))
        if len(set(ends := outcomes(last).values())) > 1 and 1 in ends:
            states.append(last)
    found = se.search(states, Indifferent(game), 300, seed=0)
    assert (found.values[:, 0] > 0.75).all()
    wins = [outcomes(state)[a] == 1 for state, a in zip(states, found.actions, strict=True)]
    assert np.mean(wins) >= 0.8  # Another action may win as surely, a move later.


def test_values_reach_the_right_seat_among_six():
    game = se.game("hex_thrust")
    state = game.new(0)
    for _ in range(8):
        state.apply(state.legal_actions()[0])

    def evaluate(planes, masks):
        return np.zeros(masks.shape), np.array([[0, 1, 0, 0, 0, 0]])

    found = se.search(state, evaluate, 1, seed=0)
    state_after = state.copy()
    state_after.apply(found.actions[0])
    assert (state_after.player - state.player) % 6 == 1
    # At the root the next player wins. At the leaf, one turn on, it is the player after that.
    assert found.values[0].tolist() == [0, 0.5, 0.5, 0, 0, 0]


def test_priors_guide_the_search_and_noise_spreads_it():
    batch = THRUST.batch(40, seed=1)
    masks = batch.reset().action_mask

    def first_action_only(planes, masks):
        logits = np.where(np.arange(masks.shape[1]) == masks.argmax(axis=1)[:, None], 0, -np.inf)
        return logits, np.full((len(masks), 2), 0.5)

    first = (range(40), masks.argmax(axis=1))
    assert (se.search(batch, first_action_only, 20, seed=0).visits[first] == 20).all()
    noisy = [se.search(batch, first_action_only, 20, seed=s, noise=0.5).visits for s in (0, 0, 1)]
    assert 10 < noisy[0][first].mean() < 17
    assert np.array_equal(noisy[0], noisy[1])
    assert not np.array_equal(noisy[0], noisy[2])


def test_the_search_throws_its_own_dice():
    game = se.game("passage", **short("passage"))
    state = game.new(0)
    state.apply("master d4")
    seen = []
    for dice_seed, search_seed in ((1, 0), (2, 0), (1, 1)):
        evaluate = Indifferent(game)
        se.search(se.load_state(state.to_dict(), dice_seed), evaluate, 10, search_seed)
        seen.append(b"".join(planes.tobytes() for planes, _ in evaluate.calls))
    assert seen[0] == seen[1] != seen[2]


def test_a_search_by_the_lead_beats_greedy_and_survives_copying():
    bot = se.SearchBot(by_lead, 60, seed=0)
    assert se.arena(THRUST, [bot, "greedy"], games=100, seed=0).ratings[0].win_rate > 0.6
    state = THRUST.new(3)
    twins = (pickle.loads(pickle.dumps(bot)), copy.deepcopy(bot))
    assert [twin.act(state) for twin in twins] == [bot.act(state)] * 2


LOGITS, VALUES = np.zeros((1, THRUST.num_actions)), np.full((1, 2), 0.5)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (None, "logits and values"),
        ((LOGITS,), "logits and values"),
        ((LOGITS.astype(str), VALUES), "logits and values"),
        ((LOGITS + 1j, VALUES), "logits and values"),
        ((LOGITS[:, :5], VALUES), r"logits of shape \(1, 5\)"),
        ((LOGITS, VALUES[:, 0]), r"values of shape \(1,\), not \(1, 2\)"),
        ((LOGITS + np.nan, VALUES), "NaN"),
        ((LOGITS + 1e300, VALUES), "infinitely large"),
        ((LOGITS, VALUES - 1), "from 0 to 1"),
        ((LOGITS, VALUES * np.nan), "from 0 to 1"),
    ],
)
def test_a_bad_answer_is_named(answer, words):
    with pytest.raises(se.InvalidOptionError, match=words):
        se.search(THRUST.new(0), lambda planes, masks: answer, 5)


def test_an_evaluator_may_spoil_its_arguments_and_forbid_everything():
    def evaluate(planes, masks):
        masks[:] = 1
        return np.broadcast_to(-np.inf, masks.shape), VALUES.astype(np.float16)

    state = THRUST.new(0)
    found = se.search(state, evaluate, 40, noise=0.25)
    assert np.flatnonzero(found.visits).tolist() == state.legal_actions()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"games": []}, "a Batch, a State or a list"),
        ({"games": [THRUST.new(0), "b4L"]}, "a Batch, a State or a list"),
        ({"games": [THRUST.new(0), se.game("hex_thrust").new(0)]}, "State 1 is one of"),
        ({"games": THRUST.batch(2)}, "reset"),
        ({"games": list(random_game(THRUST, 0))[-1]}, "is over"),
        ({"games": [THRUST.new(0)] * 5000, "simulations": 10**6}, "GiB of memory"),
        ({"evaluate": "greedy"}, "must be a function"),
        ({"simulations": 0}, "simulations must be"),
        ({"exploration": float("nan")}, "exploration must be"),
        ({"noise": 2}, "noise must be"),
        ({"method": "uct"}, "method must be one of puct, gumbel"),
        ({"pad": "yes"}, "pad must be"),
    ],
)
def test_bad_arguments_are_named(change, words):
    with pytest.raises(se.SacksonError, match=words):
        se.search(**{"games": THRUST.new(0), "evaluate": by_lead, "simulations": 5} | change)


def with_a_choice(game, count):
    batch = game.batch(4 * count, seed=5)
    batch.reset()
    for _ in range(11):
        batch.step(batch.random_actions())
    positions = batch.positions()
    return positions[positions.action_mask().sum(axis=1) > 1][:count]


@every_game
@pytest.mark.parametrize("method", ["puct", "gumbel"])
def test_the_policy_and_the_values_cover_just_the_legal_actions(name, method):
    game = se.game(name, **short(name))
    positions = with_a_choice(game, 9)
    found = se.search(positions, Indifferent(game), 7, seed=0, method=method)
    legal = positions.action_mask() != 0
    assert (found.visits.sum(axis=1) == 7).all() and legal[range(9), found.actions].all()
    assert np.allclose(found.policy.sum(axis=1), 1) and not found.policy[~legal].any()
    assert np.array_equal(np.isnan(found.action_values), ~legal)
    assert method == "gumbel" or np.allclose(found.policy, found.visits / 7)
    assert len(found) == 3  # Programs unpack it.
    assert np.array_equal(pickle.loads(pickle.dumps(found)).policy, found.policy)


def test_action_values_are_the_movers_and_gumbels_policy_follows_them():
    positions = with_a_choice(THRUST, 30)
    positions = positions[positions.action_mask().sum(axis=1) == 3]
    children, parents, actions = positions.expand()
    chances = by_lead(children.observe(), children.action_mask())[1]
    expected = np.where(children.player == positions.player[parents], *chances.T)

    def biased(planes, masks):
        return np.tile(np.arange(masks.shape[1]) / 50, (len(masks), 1)), by_lead(planes, masks)[1]

    found = se.search(positions, biased, 3, seed=0, method="gumbel")
    assert len(positions) > 3 and (found.visits[parents, actions] == 1).all()
    assert np.allclose(found.action_values[parents, actions], expected, atol=1e-6)
    odds = np.exp(actions / 50 + (50 + 1) * expected.astype(float)).reshape(-1, 3)
    policy = odds / odds.sum(axis=1, keepdims=True)
    assert np.allclose(found.policy[parents, actions], policy.ravel(), atol=1e-4)


def test_gumbel_halves_the_actions_and_draws_them_by_their_priors():
    game = se.game("passage")
    visits = se.search(game.new(0), Indifferent(game), 64, seed=0, method="gumbel").visits
    assert sorted(visits[visits > 0].tolist()) == [1] * 8 + [3] * 4 + [7] * 2 + [15] * 2

    state = with_a_choice(THRUST, 1)[0]
    logits = np.where(np.arange(THRUST.num_actions) == state.legal_actions()[0], np.log(3), 0)

    def leaning(planes, masks):
        return np.tile(logits, (len(masks), 1)), np.full((len(masks), 2), 0.5)

    chosen = se.search([state] * 4000, leaning, 2, seed=0, method="gumbel").actions
    share = 3 / (2 + len(state.legal_actions()))
    assert np.mean(chosen == state.legal_actions()[0]) == pytest.approx(share, abs=0.03)
    bots = (se.SearchBot(leaning, 2, seed, method="gumbel") for seed in range(20))
    assert {bot.act(state) for bot in bots} == {state.legal_actions()[0]}


def test_padding_gives_powers_of_two_and_changes_no_game():
    sizes = set()

    def evaluate(planes, masks):
        sizes.add(len(planes))
        assert masks.any(axis=1).all()
        return by_lead(planes, masks)

    def policy(planes, masks):
        return (masks + evaluate(planes, masks)[0]).argmax(axis=1)

    for make in (partial(se.SearchBot, evaluate, 3), partial(se.as_bot, policy)):
        plain = se.selfplay(THRUST, [make(), "random"], 50, seed=0)
        assert len(sizes) > 12
        sizes.clear()
        padded = se.selfplay(THRUST, [make(pad=True), "random"], 50, seed=0)
        assert sizes <= {1, 2, 4, 8, 16, 32, 64} and np.array_equal(padded.scores, plain.scores)
    with pytest.raises(se.InvalidOptionError, match="are for a function"):
        se.as_bot("greedy", pad=True)
