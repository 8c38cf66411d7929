"""Searching and trained bots finish their games, also against a player who only gets in the way."""

import pytest
from idlers import IDLERS

import sackson_envs as se


@pytest.mark.slow
@pytest.mark.parametrize("idler", IDLERS, ids=["waits", "raids"])
@pytest.mark.parametrize(
    ("variant", "bot", "least"),
    [
        ("dice", "expert", 0.99),
        ("dice", "trained", 0.99),
        ("dice", "alphazero:50", 0.99),
        ("skill", "expert", 0.99),
        ("skill", "mcts:200", 0.9),
        ("skill", "alphabeta:1000", 0.9),
    ],
)
def test_a_bot_beats_a_player_who_lays_no_peg(variant, bot, least, idler):
    game = se.game("passage", variant=variant)
    assert se.arena(game, [bot, idler], 16, seed=7).ratings[0].win_rate >= least


@pytest.mark.slow
@pytest.mark.parametrize(
    ("idler", "ties"), [(IDLERS[0], 1), (IDLERS[1], 0)], ids=["waits", "raids"]
)
def test_a_small_search_with_dice_beats_such_a_player_or_waits_out_one_game(idler, ties):
    """In the tied game it stays beside the lone Master until the limit, for fear of a raid."""
    result = se.arena("passage", ["mcts:200", idler], 16, seed=7)
    leads = result.scores[result.seats == 0] - result.scores[result.seats == 1]
    assert [(leads > 0).sum(), (leads == 0).sum()] == [16 - ties, ties]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "bot", "games", "most"),
    [
        ("skill", "expert", 20, 0.15),
        ("dice", "trained", 300, 0.02),
        ("dice", "alphazero:20", 50, 0.02),
    ],
)
def test_good_players_finish_their_games(variant, bot, games, most):
    game = se.game("passage", variant=variant, at_limit="truncate")
    assert se.selfplay(game, bot, games, seed=7).truncated.mean() <= most


@pytest.mark.parametrize("bot", ["expert", "trained"])
def test_a_bot_takes_a_master_more_readily_than_a_peg(bot):
    """Where `greedy` could take a Master, and in the same position with that Master elsewhere."""
    bot, greedy, masters, pegs = se.bot(bot), se.bot("greedy", 0), 0, 0
    for seed in range(20):
        state = se.game("passage").new(seed)
        while not state.over:
            data, rival = state.to_dict(), 1 - state.player
            move = f"peg {data['masters'][rival]}"
            others = [h for h, p in data["pegs"].items() if p == rival and h != move[4:]]
            if others and move in map(state.action_name, state.legal_actions()):
                data["masters"][rival] = others[0]
                masters += state.action_name(bot.act(state)) == move
                pegs += state.action_name(bot.act(se.load_state(data))) == move
            state.apply(greedy.act(state))
    assert masters > pegs > 0
