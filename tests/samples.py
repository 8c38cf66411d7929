"""The pickles in `data/pickles`: how they were made, and how each is played on.

    python tests/samples.py tests/data/pickles/NAME.zip

writes a set with the installed release, together with what playing on from each gave. Use the
lowest versions of the libraries, whose pickles the later ones read too.
"""

import hashlib
import json
import pickle
import sys
import warnings
import zipfile
from pathlib import Path

import gymnasium
import numpy as np

import sackson_envs as se

WEIGHTS = Path(__file__).parent / "data" / "checkpoint-format-1.npz"
GAMES = {
    "thrust": ("sackson/Thrust-v0", {}),
    "hex_thrust": ("sackson/HexThrust-v0", {"players": 3}),
    "passage": ("sackson/Passage-v0", {"edges": 2, "max_rounds": 12}),
}


def last_legal(planes, masks):
    return masks.shape[-1] - 1 - masks[..., ::-1].argmax(axis=-1)


def no_opinion(planes, masks):
    return np.zeros(masks.shape), np.full((len(masks), 2), 0.5)


class Eager:
    def act(self, state):
        return state.legal_actions()[len(state.moves) % len(state.legal_actions())]


def play_state(state, steps):
    for _ in range(steps):
        if not state.over:
            state.apply(Eager().act(state))
    return state.to_dict(), state.start().to_dict(), state.moves, state.observe()


def play_game(game, steps):
    return repr(game), play_state(game.new(0), steps)


def play_record(record, steps):
    return record.to_dict(), play_state(record.final(), steps)


def play_bot(bot, steps):
    state, batch = se.game("thrust").new(0), se.game("thrust").batch(3, seed=0)
    batch.reset()
    while len(state.moves) < steps and not state.over:
        state.apply(bot.act(state))
    return bot.name, state.moves, bot.act_batch(batch)


def play_batch(batch, steps):
    return [batch.step(batch.random_actions()) for _ in range(steps)], batch.reset()


def play_aec(env, steps):
    seen = []
    for _ in range(steps):
        if not env.agents:
            env.reset()
        seen.append(env.last())
        view, _, terminated, truncated, _ = seen[-1]
        env.step(None if terminated or truncated else last_legal(None, view["action_mask"]))
    return seen, env.position.moves


def play_single(env, steps):
    seen = []
    for _ in range(steps):
        mask = env.unwrapped.action_masks()
        seen.append(env.step(last_legal(None, mask)) if mask.any() else env.reset())
        seen.append((env.unwrapped.seat, env.unwrapped.position.moves))
    return seen


def play_vector(envs, steps):
    return [envs.step(last_legal(None, envs.action_masks())) for _ in range(steps)]


def play_symmetry(symmetry, steps):
    state = symmetry.game.new(0)
    planes = symmetry.planes(state.observe()["observation"])
    return symmetry.name, symmetry.inverse.name, planes, symmetry.state(state).to_dict()


def play_value(value, steps):
    return repr(value)


def made():
    """Each object under a name that begins with its kind."""
    for name, (id, options) in GAMES.items():
        game, state = se.game(name, **options), se.game(name, **options).new(1)
        play_state(state, 15)
        yield f"game-{name}", game
        yield f"state-{name}", state
        yield f"record-{name}", se.Record.of(state, ["Ä", "b", "c"][: game.num_players])
        yield f"symmetry-{name}", game.symmetries[len(game.symmetries) * 2 // 3]
        (batch := game.batch(4, seed=2, dtype=np.uint8, shaping=True)).reset()
        yield f"batch-{name}", batch
        (aec := getattr(se, f"{name}_v0").env(shaping=True, **options)).reset(seed=3)
        yield f"aec-{name}", aec
        (single := gymnasium.make(id, shaping=True, **options).unwrapped).reset(seed=4)
        yield f"single-{name}", single
        (vector := gymnasium.make_vec(id, 3, shaping=True, **options)).reset(seed=5)
        yield f"vector-{name}", vector
    yield "state-of-a-record", se.Record.of(state).states()[9]
    # Gymnasium's own checker does not unpickle from one of its releases to the next.
    wrapped = gymnasium.make("sackson/Thrust-v0", opponent=Eager(), disable_env_checker=True)
    wrapped.reset(seed=6)
    yield "single-wrapped", wrapped
    (forfeited := gymnasium.make("sackson/Thrust-v0").unwrapped).reset(seed=7)
    with warnings.catch_warnings(action="ignore"):
        forfeited.step(121)
    yield "single-forfeited", forfeited
    for spec in ("random", "greedy", "mcts:20"):
        yield f"bot-{spec.replace(':', '')}", se.bot(spec, seed=8)
    (trained := se.bot(f"trained:{WEIGHTS}")).name = "trained"
    yield "bot-trained", trained
    yield "bot-function", se.as_bot(last_legal)
    yield "bot-object", se.as_bot(Eager())
    yield "bot-search", se.SearchBot(no_opinion, 8, seed=9)
    yield "value-step", se.Step(*range(6))
    yield "value-samples", se.Samples(*range(6))
    yield "value-error", se.IllegalActionError("b4L is not legal")


def played(name, thing, steps=150):
    """A digest of all that playing on from an object gives."""
    result = globals()[f"play_{name.partition('-')[0]}"](thing, steps)
    text = json.dumps(result, default=lambda array: array.tolist(), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def kept():
    """Results, which are only read."""
    return {
        "selfplay": se.selfplay("thrust", "greedy", 3, seed=0),
        "arena": se.arena("thrust", ["greedy", "random"], 4, seed=0),
        "search": se.search(se.game("thrust").new(0), no_opinion, 4, seed=0),
        "picture": se.game("thrust").new(0).draw(),
    }


def write(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        digests = {}
        for name, thing in made():
            if not name.startswith(("state", "single-forfeited")):
                played(name, thing, steps=7)
            archive.writestr(f"{name}.pickle", pickle.dumps(thing))
            digests[name] = played(name, thing)
        archive.writestr("results.pickle", pickle.dumps(kept()))
        archive.writestr("digests.json", json.dumps(digests, indent=1))


if __name__ == "__main__":
    import samples  # So that the pickles name this module as the tests import it.

    samples.write(sys.argv[1])
