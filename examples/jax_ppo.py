"""Self-play PPO for THRUST, wholly inside one `jax.jit`. Needs the `jax` extra."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax

import sackson_envs as se
from sackson_envs.interop import jax as sackson_jax

GAMES, ROLLOUT, MINIBATCHES, WIDTH = 256, 32, 8, 32
DISCOUNT, GAE_LAMBDA, CLIP, ENTROPY = 0.97, 0.7, 0.2, 0.01

env = sackson_jax.make("thrust", auto_reset=True, shaping=True)
optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(5e-3))


def new_weights(key):
    rows, columns, planes = env.observation_shape
    shapes = {
        "cell": (planes, WIDTH),
        "place": (rows * columns, WIDTH),
        "board": (WIDTH, WIDTH),
        "cell_logits": (WIDTH, 3),  # A thrust to each side, and a switch.
        "other_logits": (WIDTH, 2),  # Advance and stop.
        "value": (WIDTH,),
    }
    keys = dict(zip(shapes, jax.random.split(key, len(shapes)), strict=True))
    return {name: 0.1 * jax.random.normal(keys[name], shape) for name, shape in shapes.items()}


def network(weights, planes, masks):
    """Log-probabilities and the mover's value. All cells share the weights for their actions."""
    cells = planes.reshape(len(planes), -1, planes.shape[-1]) @ weights["cell"]
    cells = jax.nn.relu(cells + weights["place"])
    board = jax.nn.relu(cells.mean(axis=1) @ weights["board"])
    grids = (cells @ weights["cell_logits"]).swapaxes(1, 2).reshape(len(planes), -1)
    logits = jnp.concatenate([grids, board @ weights["other_logits"]], axis=1)
    return jax.nn.log_softmax(jnp.where(masks, logits, -1e9)), board @ weights["value"]


def play(weights, state, key):
    choosing, stepping = jax.random.split(key)
    log_policy, value = network(weights, state.observation, state.legal_action_mask)
    action = jax.random.categorical(choosing, log_policy)
    after = jax.vmap(env.step)(state, action, jax.random.split(stepping, GAMES))
    games = jnp.arange(GAMES)
    # A turn may take several actions, so the next value is the mover's own or the opponent's.
    sign = jnp.where(after.current_player == state.current_player, 1, -1) * ~after.terminated
    # The last reward takes all shaping back. Leaving it out keeps each action's own gain.
    reward = after.rewards[games, state.current_player] * ~after.terminated
    seen = state.observation, state.legal_action_mask, action, log_policy[games, action]
    return after, (seen, (reward, DISCOUNT * sign, value))


def credit(later, step):
    """Generalised advantage estimation, one step back in time."""
    (next_value, next_advantage), (reward, discount, value) = later, step
    advantage = reward + discount * (next_value + GAE_LAMBDA * next_advantage) - value
    return (value, advantage), (advantage, value + advantage)


def loss(weights, planes, masks, action, old_log_chance, advantage, target):
    log_policy, value = network(weights, planes, masks)
    ratio = jnp.exp(log_policy[jnp.arange(len(action)), action] - old_log_chance)
    advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
    gain = jnp.minimum(ratio * advantage, ratio.clip(1 - CLIP, 1 + CLIP) * advantage)
    entropy = -(jnp.exp(log_policy) * log_policy).sum(axis=1)
    return (jnp.square(value - target) - gain - ENTROPY * entropy).mean()


def descend(learner, minibatch):
    weights, moments = learner
    changes, moments = optimizer.update(jax.grad(loss)(weights, *minibatch), moments)
    return (optax.apply_updates(weights, changes), moments), None


def update(carried, key):
    learner, state = carried
    playing, shuffling = jax.random.split(key)
    keys = jax.random.split(playing, ROLLOUT)
    state, (seen, steps) = jax.lax.scan(partial(play, learner[0]), state, keys)
    last = network(learner[0], state.observation, state.legal_action_mask)[1]
    _, targets = jax.lax.scan(credit, (last, jnp.zeros(GAMES)), steps, reverse=True)
    order = jax.random.permutation(shuffling, ROLLOUT * GAMES).reshape(MINIBATCHES, -1)
    minibatches = [part.reshape(-1, *part.shape[2:])[order] for part in (*seen, *targets)]
    return (jax.lax.scan(descend, learner, minibatches)[0], state), None


@partial(jax.jit, static_argnames="updates")
def learn(key, updates):
    building, dealing, learning = jax.random.split(key, 3)
    weights, state = new_weights(building), jax.vmap(env.init)(jax.random.split(dealing, GAMES))
    start = (weights, optimizer.init(weights)), state
    ((weights, _), _), _ = jax.lax.scan(update, start, jax.random.split(learning, updates))
    return weights


def train(steps=1_000_000, seed=0):
    """Returns a bot: a function from planes and masks to actions."""
    weights = learn(jax.random.key(seed), steps // (GAMES * ROLLOUT))
    likeliest = jax.jit(lambda planes, masks: network(weights, planes, masks)[0].argmax(axis=1))

    def ppo(planes, masks):
        rows = np.resize(np.arange(len(masks)), -(-len(masks) // GAMES) * GAMES)  # Few shapes.
        return np.asarray(likeliest(planes[rows], masks[rows]))[: len(masks)]

    return ppo


if __name__ == "__main__":
    rating = se.arena("thrust", [train(), "random"], games=2000, seed=1).ratings[0]
    print(f"Wins {rating.win_rate:.1%} of {rating.games} games against random.")
