"""The samples in `data/pickles`: how they were made, and how each is played on.

    python tests/samples.py tests/data/pickles/NAME.zip

writes a set with the installed release, together with what playing on from each gave. Use the
lowest versions of the libraries, whose pickles the later ones read too.
"""

import hashlib
import json
import pickle
import re
import sys
import warnings
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

import sackson_envs as se

WEIGHTS = Path(__file__).parent / "data" / "checkpoint-format-1.npz"
SPARSE_WEIGHTS = Path(__file__).parent / "data" / "trainings" / "thrust-format-2.npz"
_SHORT = {"edges": 2, "max_rounds": 12}
# The PettingZoo module, the Gymnasium id, and the options that are given to both.
GAMES = {
    "thrust": ("thrust_v0", "sackson/Thrust-v0", {}),
    "hex_thrust": ("hex_thrust_v0", "sackson/HexThrust-v0", {"players": 3, "range": "ahead"}),
    "passage": ("passage_v0", "sackson/Passage-v0", _SHORT),
    "passage-score": ("passage_v1", "sackson/Passage-v1", {"max_rounds": 12}),
    "passage-skill": ("passage_v1", "sackson/Passage-v1", {"variant": "skill", "max_rounds": 12}),
    "passage-own": ("passage_v2", "sackson/Passage-v2", {"variant": "skill", "max_rounds": 12}),
}


def last_legal(planes, masks):
    return masks.shape[-1] - 1 - masks[..., ::-1].argmax(axis=-1)


def last_of_each(positions):
    return last_legal(None, positions.action_mask())


def no_opinion(planes, masks):
    return np.zeros(masks.shape), np.full((len(masks), 2), 0.5)


def speechless(prompts):
    return ["I do not know."] * len(prompts)


class Eager:
    def act(self, state):
        return state.legal_actions()[len(state.moves) % len(state.legal_actions())]


class Counting(se.Bot):
    """A user's subclass, with attributes of its own."""

    def __init__(self):
        super().__init__("counting")
        self.key, self._calls = 3, 0

    def act(self, state):
        self._calls += self.key
        return state.legal_actions()[self._calls % len(state.legal_actions())]

    def act_batch(self, batch):
        return last_legal(None, batch.observe().action_mask)


def play_state(state, steps):
    for _ in range(steps):
        if not state.over:
            state.apply(Eager().act(state))
    return state.to_dict(), state.start().to_dict(), state.moves, state.observe()


def play_game(game, steps):
    return repr(game), play_state(game.new(0), steps)


def play_positions(positions, steps):
    after = positions.step(last_legal(None, positions.action_mask()), seed=0)
    return [state.to_dict() for state in positions], after.observe(), after.scores()


def play_ended(ended, steps):
    games, scores, lengths, positions = ended
    return games, scores, lengths, [state.to_dict() for state in positions]


def play_tables(tables, steps):
    return repr(tables), se.kernels.num_throws(tables)


def play_analysis(analysis, steps):
    return sorted(analysis.values), analysis.line_names, analysis.unit, analysis.state.to_dict()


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


def play_parallel(env, steps):
    seen = []
    for _ in range(steps):
        action = last_legal(None, env.position.action_mask())
        seen.append(env.step(dict.fromkeys(env.agents, action)) if env.agents else env.reset())
    return seen


def play_single(env, steps):
    seen = []
    for _ in range(steps):
        mask = env.unwrapped.action_masks()
        seen.append(env.step(last_legal(None, mask)) if mask.any() else env.reset())
        seen.append((env.unwrapped.seat, env.unwrapped.position.moves))
    return seen


def play_vector(envs, steps):
    return [envs.step(last_legal(None, envs.action_masks())) for _ in range(steps)]


def play_text(env, steps):
    """The prompts are left out, as their wording may change."""
    seen = []
    for step in range(steps):
        state = env.position
        if state.over:
            seen.append(env.reset()[1])
        else:
            move = state.action_name(state.legal_actions()[-1]) if step % 3 else "nothing"
            seen.append(env.step(f"\\boxed{{{move}}}")[1:])
    return seen, env.position.moves


def play_model(bot, steps):
    return bot.name, se.arena("thrust", [bot, "greedy"], 2, seed=0).ratings[0].illegal_moves


def play_symmetry(symmetry, steps):
    state = symmetry.game.new(0)
    planes = symmetry.planes(state.observe()["observation"])
    return symmetry.name, symmetry.inverse.name, planes, symmetry.state(state).to_dict()


def play_value(value, steps):
    return repr(value)


def made():
    """Each object under a name that begins with its kind."""
    for name, (module, id, options) in GAMES.items():
        (aec := getattr(se, module).env(shaping=True, **options)).reset(seed=3)
        game, state = aec.game, aec.game.new(1)
        play_state(state, 15)
        yield f"aec-{name}", aec
        yield f"game-{name}", game
        yield f"state-{name}", state
        yield f"positions-{name}", se.Positions.of([state, game.new(2)])
        yield f"tables-{name}", game.tables
        yield f"record-{name}", se.Record.of(state, ["Ä", "b", "c"][: game.num_players])
        yield f"symmetry-{name}", game.symmetries[len(game.symmetries) * 2 // 3]
        (batch := game.batch(4, seed=2, dtype=np.uint8, shaping=True)).reset()
        yield f"batch-{name}", batch
        (parallel := getattr(se, module).parallel_env(max_cycles=9, **options)).reset(seed=3)
        yield f"parallel-{name}", parallel
        (single := gymnasium.make(id, shaping=True, **options).unwrapped).reset(seed=4)
        yield f"single-{name}", single
        (vector := gymnasium.make_vec(id, 3, shaping=True, **options)).reset(seed=5)
        yield f"vector-{name}", vector
    views = {"planes": "raw", "channels_first": True, "starts": se.game("thrust").deal(3, seed=0)}
    (batch := se.game("thrust").batch(4, seed=2, copy=False, **views)).reset()
    yield "batch-with-options", batch
    while not len(batch.ended().games):
        batch.step(batch.random_actions())
    yield "ended-thrust", batch.ended()
    (aec := se.thrust_v0.env(**views)).reset(seed=3)
    yield "aec-with-options", aec
    (single := gymnasium.make("sackson/Thrust-v0", **views).unwrapped).reset(seed=4)
    yield "single-with-options", single
    (vector := gymnasium.make_vec("sackson/Thrust-v0", 3, max_episode_steps=9, **views)).reset(
        seed=5
    )
    yield "vector-with-options", vector
    yield "analysis-thrust", se.analyse(se.game("thrust").new(0), "mcts:50", seed=0)
    yield "state-of-a-record", se.Record.of(state).states()[9]
    # Gymnasium's own checker does not unpickle from one of its releases to the next.
    wrapped = gymnasium.make("sackson/Thrust-v0", opponent=Eager(), disable_env_checker=True)
    wrapped.reset(seed=6)
    yield "single-wrapped", wrapped
    (forfeited := gymnasium.make("sackson/Thrust-v0").unwrapped).reset(seed=7)
    with warnings.catch_warnings(action="ignore"):
        forfeited.step(121)
    yield "single-forfeited", forfeited
    for spec in ("random", "greedy", "mcts:20", "alphabeta:50", "expert"):
        yield f"bot-{spec.replace(':', '')}", se.bot(spec, seed=8)
    (trained := se.bot(f"trained:{WEIGHTS}")).name = "trained"
    yield "bot-trained", trained
    (sparse := se.bot(f"trained:{SPARSE_WEIGHTS}")).name = "trained"
    yield "bot-sparse", sparse
    (sampled := se.bot(f"sampled:{SPARSE_WEIGHTS}", seed=8)).name = "sampled"
    yield "bot-sampled", sampled
    pool = se.Pool({"a": "random", "b": last_legal}, [1, 3])
    (single := gymnasium.make("sackson/Thrust-v0", opponent=pool).unwrapped).reset(seed=4)
    yield "single-pool", single
    (vector := gymnasium.make_vec("sackson/Thrust-v0", 3, opponent=pool)).reset(seed=5)
    yield "vector-pool", vector
    yield "bot-subclass", Counting()
    yield "bot-padded", se.as_bot(last_legal, pad=True, planes="raw")
    yield "bot-positions", se.as_bot(last_of_each, takes="positions")
    yield "bot-function", se.as_bot(last_legal)
    yield "bot-object", se.as_bot(Eager())
    yield "bot-search", se.SearchBot(no_opinion, 8, seed=9)
    (text := se.text.TextEnv("thrust", retries=4, legal_moves=False)).reset(seed=4)
    yield "text-thrust", text
    yield "model-function", se.text.player(speechless, "mute", legal_moves=False)
    yield "value-step", se.Step(*range(6))
    yield "value-samples", se.Samples(*range(6))
    yield "value-solution", se.Solution({3: -2, 5: 4}, 5, 70)
    yield "value-error", se.IllegalActionError("b4L is not legal")
    for name in se.__all__:
        if name.endswith(("Error", "Warning")):
            yield f"value-{name}", getattr(se, name)("why")


def written():
    """The texts that users keep, each under a name that begins with the kind that it opens as."""
    yield "text-thrust-spec", gymnasium.spec("sackson/ThrustText-v0").to_json()
    for name, (module, id, options) in GAMES.items():
        play_state(state := getattr(se, module).env(**options).game.new(1), 15)
        yield f"state-{name}-dict", json.dumps(state.to_dict())
        play_state(state, 10_000)
        yield f"state-{name}-final", json.dumps(state.to_dict())
        yield f"record-{name}-dict", json.dumps(se.Record.of(state).to_dict())
        yield f"single-{name}-spec", gymnasium.spec(id).to_json()
        yield f"vector-{name}-spec", gymnasium.make(id, **options).spec.to_json()


def opened(archive, name):
    if f"{name}.pickle" in archive.namelist():
        return pickle.loads(archive.read(f"{name}.pickle"))
    text = archive.read(f"{name}.json")
    if name.startswith("state"):
        return se.load_state(json.loads(text), seed=0)
    if name.startswith("record"):
        return se.Record.from_dict(json.loads(text))
    spec = EnvSpec.from_json(text)
    env = gymnasium.make_vec(spec, 2) if "vector" in name else gymnasium.make(spec).unwrapped
    env.reset(seed=0)
    return env


def as_in_format_1(value):
    """The digests hold PASSAGE's dicts and names without the rulings that format 1 means."""
    if isinstance(value, str):
        return re.sub(r", (at_limit='truncate'|masters='blocking'|skill_dice='shared')", "", value)
    if isinstance(value, list | tuple):
        return [as_in_format_1(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get("game") == "passage" and value["options"]["masters"] == "blocking":
        named = {k: v for k, v in value["options"].items() if as_in_format_1(f", {k}={v!r}")}
        return value | {"format": 1, "options": named}
    return {key: as_in_format_1(item) for key, item in value.items()}


def played(name, thing, steps=150):
    """A digest of all that playing on from an object gives."""
    result = globals()[f"play_{name.partition('-')[0]}"](thing, steps)
    text = json.dumps(as_in_format_1(result), default=lambda array: array.tolist(), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def kept():
    """Results, which are only read."""
    return {
        "selfplay": se.selfplay("thrust", "greedy", 3, seed=0),
        "arena": se.arena("thrust", ["greedy", "random"], 4, seed=0),
        "search": se.search(se.game("thrust").new(0), no_opinion, 4, seed=0),
        "picture": se.game("thrust").new(0).draw(),
        "exam": se.exam("greedy", seed=0),
    }


def write(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        digests = {}
        for name, thing in made():
            if not name.startswith(("state", "single-forfeited")):
                played(name, thing, steps=7)
            archive.writestr(f"{name}.pickle", pickle.dumps(thing))
            digests[name] = played(name, thing)
        for name, text in written():
            archive.writestr(f"{name}.json", text)
            digests[name] = played(name, opened(archive, name))
        archive.writestr("results.pickle", pickle.dumps(kept()))
        archive.writestr("digests.json", json.dumps(digests, indent=1))


if __name__ == "__main__":
    import samples  # So that the pickles name this module as the tests import it.

    samples.write(sys.argv[1])
