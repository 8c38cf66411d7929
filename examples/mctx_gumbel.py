"""mctx's Gumbel search plays THRUST. Needs the `jax` extra."""

from functools import partial

import jax
import jax.numpy as jnp
import mctx
import numpy as np

import sackson_envs as se
from sackson_envs.interop import jax as sackson_jax

GAMES = 64  # Searched at once. JAX traces each shape anew, so fewer are filled up.

env = sackson_jax.make("thrust", reward="outcome", dtype=jnp.uint8)
LEAD = env.game.plane_names.index("lead")


def judge(state):
    """Where your network goes: no opinion on the actions, and a value from the mover's lead."""
    logits = jnp.where(state.legal_action_mask, 0.0, -1e9)
    lead = state.observation[..., LEAD].max(axis=(1, 2)) / 2 - 64  # In points.
    # mctx keeps a state in every node, and a step does not read these two.
    return logits, jnp.tanh(lead / 30), state.replace(observation=None, legal_action_mask=None)


def recurrent_fn(params, key, action, state):
    after = jax.vmap(env.step)(state, action)
    logits, value, embedding = judge(after)
    # A turn may take several actions, so the next value is the mover's own or the opponent's.
    discount = jnp.where(after.current_player == state.current_player, 1.0, -1.0)
    output = mctx.RecurrentFnOutput(
        reward=after.rewards[jnp.arange(len(action)), state.current_player],
        discount=discount * ~after.terminated,
        prior_logits=logits,
        value=value * ~after.terminated,
    )
    return output, embedding


@partial(jax.jit, static_argnames="simulations")
def search(state, key, simulations):
    logits, value, embedding = judge(state)
    root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=embedding)
    return mctx.gumbel_muzero_policy(
        None,
        key,
        root,
        recurrent_fn,
        simulations,
        invalid_actions=~state.legal_action_mask,
        max_num_considered_actions=8,
        gumbel_scale=0.0,  # No exploring, as this is for play and not for training.
    ).action


class Gumbel:
    def __init__(self, simulations=32):
        self.simulations = simulations

    def act_batch(self, positions):
        actions = []
        for first in range(0, len(positions), GAMES):
            state = env.from_positions(positions[np.arange(first, first + GAMES) % len(positions)])
            actions.append(search(state, jax.random.key(0), self.simulations))
        return np.concatenate(actions)[: len(positions)]


if __name__ == "__main__":
    rating = se.arena("thrust", [Gumbel(), "greedy"], games=2 * GAMES, seed=0).ratings[0]
    print(f"Wins {rating.win_rate:.1%} of {rating.games} games against greedy.")
