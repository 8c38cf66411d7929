"""Load a position, and let tree search play it out for both sides."""

import sackson_envs as se

state = se.load_state(
    {
        "format": 1,
        "game": "thrust",
        "options": {},
        "pieces": {"a2": "0r", "c1": "0g", "b3": "1g", "d5": "1b", "a10": "1r", "b9": "1r"},
        "banked": [40, 52],
        "player": 0,
        "phase": "move",
        "at": None,
    }
)
print(state)
bot = se.bot("mcts:10000", seed=0)
while not state.over:
    state.apply(bot.act(state))
print("the search plays:", ", ".join(move for move, _ in state.moves))
print("scores:", state.scores())
