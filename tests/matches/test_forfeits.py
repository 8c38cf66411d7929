"""Margins, the limit of rounds, and bots that forfeit by an illegal move."""

import numpy as np
import pytest
from helpers import play_chunks, same

import sackson_envs as se
from sackson_envs.matches.exam import shipped_endgames


def first_legal(planes, masks):
    return masks.argmax(axis=1)


class Quitter(se.Bot):
    """Makes its first legal move, until its score is one of a few."""

    forfeits = True

    def __init__(self, answer=-1):
        self.answer = answer

    def act(self, state):
        own = state.scores()[state.player]
        return self.answer if own in (63, 90) else state.legal_actions()[0]


def in_batches(bot):
    batched = se.as_bot(lambda positions: [bot.act(s) for s in positions], takes="positions")
    batched.forfeits = bot.forfeits
    return batched


@pytest.mark.parametrize("game", [se.game("thrust"), se.game("hex_thrust", players=3)])
def test_the_margin_is_what_the_environment_pays_also_for_a_forfeit(game):
    players, bots = game.num_players, [Quitter(), first_legal]
    result, rewards, quits = se.arena(game, bots, 12 * players, seed=4), [], 0
    for seat in range(players):
        for start in game.deal(12, seed=4):
            (batch := game.batch(1)).reset(positions=start)
            while True:
                state = batch.state(0)
                action = bots[0].act(state) if state.player == seat else state.legal_actions()[0]
                if action < 0:
                    quits += 1
                    with pytest.warns(se.IllegalActionWarning):
                        step = batch.step([state.action_mask().argmin()])
                else:
                    step = batch.step([action])
                if step.terminated[0]:
                    break
            rewards.append(np.roll(step.rewards[0], -seat))
    own, others = result.ratings
    assert 0 < own.illegal_moves == quits < result.games and others.illegal_moves == 0
    assert own.mean_margin == pytest.approx(np.array(rewards)[:, 0].mean(), abs=1e-6)
    assert others.mean_margin == pytest.approx(np.array(rewards)[:, 1:].mean(), abs=1e-6)
    assert own.win_rate + (players - 1) * others.win_rate == pytest.approx(1)
    assert f"Quitter forfeited by an illegal move: {quits}" in str(result)


def test_every_kind_of_illegal_answer_forfeits_the_same_games():
    bots = [Quitter(answer) for answer in (-1, "z9L", None)]
    bots += [in_batches(Quitter(answer)) for answer in (-1, 10**6)]
    bots += [se.as_bot(Quitter().act, takes="state")]
    bots[-1].forfeits = True
    first, *others = [se.arena("thrust", [bot, first_legal], 20, seed=0) for bot in bots]
    assert 0 < first.ratings[0].illegal_moves < 20
    for other in others:
        assert same(other.scores, first.scores) and other.ratings[1] == first.ratings[1]


def test_an_offender_loses_even_while_it_leads():
    class Leader(se.Bot):
        forfeits = True

        def act(self, state):
            scores = state.scores()
            return (
                -1
                if scores[state.player] >= scores[1 - state.player]
                else se.bot("greedy", 0).act(state)
            )

    result = se.arena("thrust", [Leader(), "random"], 20, seed=0)
    assert (result.ratings[0].win_rate, result.matrix[1, 0]) == (0, 1)


def test_games_without_a_score_give_no_margin():
    (quitter := se.as_bot(lambda planes, masks: np.full(len(masks), -1))).forfeits = True
    result = se.arena("thrust", [quitter, "random"], 20, seed=0)
    offender, other = result.ratings
    assert offender.mean_margin == pytest.approx(-3.96) and np.ptp(offender.margin_interval) > 0
    assert other.mean_margin is other.margin_interval is None and "0.00" not in str(result)
    game = se.game("passage", max_rounds=1, at_limit="truncate")
    assert [r.mean_margin for r in se.arena(game, ["greedy", "random"], 4).ratings] == [None] * 2


def test_only_the_arena_and_the_exam_let_a_bot_forfeit_and_only_if_it_says_so():
    with pytest.raises(se.IllegalActionError, match="Quitter is at fault"):
        se.selfplay("thrust", Quitter(), 20, seed=0)
    (strict := Quitter()).forfeits = False
    for bot in (strict, in_batches(strict)):
        with pytest.raises(se.IllegalActionError, match="is at fault"):
            se.arena("thrust", [bot, "greedy"], 20, seed=0)
        with pytest.raises(se.IllegalActionError, match="is at fault"):
            se.exam(bot)


@pytest.mark.parametrize(
    "answer",
    [
        lambda positions: [0],
        lambda positions: np.zeros(len(positions)),
        lambda positions: in_batches(Quitter(10**6)).act_batch(positions[::-1]),
    ],
)
def test_a_bug_is_no_forfeit(answer):
    (bot := se.as_bot(answer, takes="positions")).forfeits = True
    with pytest.raises(se.IllegalActionError, match="is at fault"):
        se.exam(bot)


def test_an_illegal_answer_in_the_exam_is_the_worst_move():
    quits = np.array([Quitter().act(e.state) < 0 for e in shipped_endgames()])
    worst = [np.ptp(list(e.margins.values())) for e in shipped_endgames()]
    result = se.exam(Quitter())
    assert result.illegal_moves == quits.sum() > 0
    assert same(result.losses, np.where(quits, worst, se.exam(first_legal).losses))


@pytest.mark.parametrize("at_limit", ["score", "truncate"])
def test_games_at_the_limit_are_counted_under_either_ruling(at_limit):
    game = se.game("passage", max_rounds=30, at_limit=at_limit)
    result, ends = se.arena(game, ["greedy", "greedy"], 40, seed=0), []
    for chunk in play_chunks(game, "greedy", 40, 0, log=True):
        ends += [chunk.final_state(game, i).to_dict()["phase"] for i in range(len(chunk.scores))]
    assert 0 < result.limit_rate == np.mean([end != "over" for end in ends]) < 1


def test_the_margins_interval_holds_the_truth_with_few_deals():
    truth = se.arena("thrust", ["greedy", "random"], 40_000, seed=1000).ratings[0].mean_margin
    ends = np.array(
        [
            se.arena("thrust", ["greedy", "random"], 20, seed).ratings[0].margin_interval
            for seed in range(40)
        ]
    )
    assert np.mean((ends[:, 0] < truth) & (truth < ends[:, 1])) >= 0.9
    assert np.ptp(ends, axis=1).mean() < truth
