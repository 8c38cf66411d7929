"""Give a network of AlphaZero values of their own, learned from many games without a search.

    python benchmarks/hex_values.py hex_thrust-zero.npz hex_thrust.npz

The new network is twice as wide. One half is the old one, and gives the policy, which plays every
seat. The other half learns each player's share of the game from those games. The shares are a
softmax of the final scores, which says more about a game of six than its winner does.
"""

import argparse
from dataclasses import replace

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from tqdm import trange

import sackson_envs as se
from sackson_envs import train
from sackson_envs.bots.networks import sparse
from sackson_envs.bots.networks.weights import Weights, read_weights
from sackson_envs.engine.position import legal_slots
from sackson_envs.train.fact_lists import fact_lists, sum_rows
from sackson_envs.train.rollouts import sample

GAMES, ROLLOUT, MINIBATCH, RATE = 1024, 96, 1024, 0.002
SOFTNESS = 6  # A lead of so many points multiplies a player's share by e.
SHARPNESS = 1.5  # Of the policy that plays.
LAMBDA = 0.9


def softmax(logits):
    return torch.from_numpy(logits).softmax(dim=-1).numpy()


def joined(policy, network):
    """Two networks side by side: the logits of the first, and the values of the second."""
    ours = {name: tensor.detach().numpy() for name, tensor in network.state_dict().items()}
    arrays = {}
    for name, theirs in policy.arrays.items():
        if name in ("facts", "heads"):
            arrays[name] = np.hstack([theirs, ours[name]])
        else:
            arrays[name] = np.block([[theirs, 0 * theirs], [0 * theirs, ours[name]]])
    arrays["heads"][1:, : policy.width] = arrays["heads"][0, policy.width :] = 0
    return Weights(policy.game, 2 * policy.width, "alphazero", arrays)


def values(network, positions):
    """As `Network.judge` gives them, without the work for the actions."""
    rows, bounds, leads = fact_lists(network.game.rules, positions)
    bounds = bounds[: leads.size + 1]
    layers = sum_rows(network.facts, rows[: bounds[-1]], bounds).relu().view(*leads.T.shape, -1)
    whole = (layers[0] @ network.mover + layers[1:].mean(dim=0) @ network.others).relu()
    heads = whole @ network.heads[2:].T
    return heads[:, 1:] + (layers @ network.heads[1]).T + (1 + heads[:, :1]) * torch.tensor(leads)


def rollout(batch, weights, rng):
    """Positions, and for each a blend of the later estimates and the result, the mover first."""
    seen, timeline, players = [], [], np.arange(batch.game.num_players)
    for _ in range(ROLLOUT):
        seen.append(positions := batch.positions())
        found = sparse.outputs(batch.game.rules, positions.array, weights.packed, 1)
        actions, used = legal_slots(positions.array)
        logits = np.where(used, SHARPNESS * found["logits"][:, : used.shape[1]], -np.inf)
        step = batch.step(actions[range(GAMES), sample(softmax(logits), rng)])
        seats = (positions.player[:, None] + players) % len(players)
        shares = softmax(found["values"][:, players]), softmax(step.rewards / SOFTNESS)
        timeline.append((seats, *shares, step.terminated))
    later, targets = None, []
    for seats, estimate, result, ends in reversed(timeline):
        by_seat = np.take_along_axis(estimate, seats.argsort(axis=1), axis=1)
        later = np.where(ends[:, None], result, by_seat if later is None else later)
        targets.insert(0, np.take_along_axis(later, seats, axis=1))
        later = by_seat + LAMBDA * (later - by_seat)
    return se.Positions.concatenate(seen[:-1]), np.concatenate(targets[:-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("start")
    parser.add_argument("export")
    parser.add_argument("--steps", type=int, default=9_000_000)
    args = parser.parse_args()
    torch.set_num_threads(1)
    (policy, header, _), rng = read_weights(args.start), np.random.default_rng(0)
    network = train.Network(policy.game, policy.width)
    network.load_state_dict({name: torch.tensor(array) for name, array in policy.arrays.items()})
    optimizer = torch.optim.Adam(network.parameters(), eps=1e-6, fused=True)
    (batch := policy.game.batch(GAMES, 1, 1, np.uint8, reward="score", planes="raw")).reset()
    for done in trange(rounds := -(-args.steps // (GAMES * ROLLOUT))):
        positions, targets = rollout(batch, joined(policy, network), rng)
        optimizer.param_groups[0]["lr"] = RATE * max(1 - done / rounds, 0.02)
        for rows in np.array_split(rng.permutation(len(targets)), len(targets) // MINIBATCH):
            optimizer.zero_grad()
            found = values(network, positions[rows].array)
            cross_entropy(found, torch.from_numpy(targets[rows])).backward()
            optimizer.step()
    found = joined(policy, network)
    halves = {name: array.astype(np.float16) for name, array in found.arrays.items()}
    history = {"steps": args.steps} | {k: header[k] for k in ("curve", "curves")}  # The policy's.
    replace(found, arrays=halves).save(args.export, history, {})


if __name__ == "__main__":
    main()
