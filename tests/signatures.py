"""The public names with their signatures.

    python tests/signatures.py > tests/data/public-names.json

pins them as they are, which is right when a release is made. It needs every extra.
"""

import dataclasses
import importlib
import inspect
import json

# The modules, by what they need, and the names in them. `None` stands for `__all__`.
MODULES = {
    "base": {
        "sackson_envs": None,
        "sackson_envs.kernels": None,
        **{
            f"sackson_envs.{name}": ["env", "raw_env", "parallel_env"]
            for name in ("thrust_v0", "hex_thrust_v0", "passage_v0", "passage_v1", "passage_v2")
        },
        "sackson_envs.authoring": None,
        # The entry points that saved Gymnasium specs and installed commands name.
        "sackson_envs.envs.aec": ["TurnEnv"],
        "sackson_envs.envs.single": ["SeatEnv"],
        "sackson_envs.envs.vector": ["SeatVectorEnv"],
        "sackson_envs.cli.main": ["main", "program"],
    },
    "extras": {
        "sackson_envs.train": None,
        "sackson_envs.interop.jax": None,
        "sackson_envs.interop.openspiel": ["SpielGame", "SpielState"],
        "sackson_envs.interop.pytorch": ["ActionHead", "BoardNet", "BoardTrunk"],
        "sackson_envs.interop.sb3": ["BoardExtractor", "BoardPolicy", "SeatVecEnv"],
        "sackson_envs.interop.tianshou": ["MaskedSeatEnv", "QNetwork"],
        "sackson_envs.interop.torchrl": ["actor_and_critic", "vector_env"],
    },
    "ray": {
        "sackson_envs.interop.ray": ["local_ray"],
        "sackson_envs.interop.rllib": ["MaskedModule", "MultiAgentGame"],
    },
}
# Classes that users get from a function, and members that are for the package's own use.
NOT_CONSTRUCTED = {"Batch", "Env", "Game", "Picture", "State"}
INTERNAL = {"history", "notation", "ready", "refusal", "retrace", "try_apply", "dealt"}
INTERNAL |= {"network_for", "view", "applier", "act_in_state", "act_in_positions", "act_in_table"}
INTERNAL |= {
    "seated_bots",
    "wrapped",
    "code",
    "is_exact",
    "judge",
    "judge_planes",
    "setting_defaults",
}
INTERNAL |= {"analysis", "checked", "note_moves", "play_through", "refuse_illegal", "within"}


def parameters(function):
    """Each as its name, its kind and its default."""

    def default(value):
        if value is inspect.Parameter.empty:
            return None
        return "a function" if inspect.isfunction(value) else repr(value)

    found = inspect.signature(function).parameters.values()
    return [[each.name, each.kind.name, default(each.default)] for each in found]


def members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("sackson_envs")]
    names = {name for base in ours for name in vars(base) if not name.startswith("_")}
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    if ours and any("__init__" in vars(base) for base in ours):
        names |= set() if kind.__name__ in NOT_CONSTRUCTED else {"__init__"}
    return sorted(names - INTERNAL)


def public_names(needs):
    """Each name with its parameters, or with `None` if it is no function."""
    found = {}
    for path, names in MODULES[needs].items():
        module = importlib.import_module(path)
        for name in names or module.__all__:
            things = {name: (value := getattr(module, name))}
            if inspect.isclass(value):
                things |= {f"{name}.{m}": getattr(value, m, None) for m in members(value)}
            for label, thing in things.items():
                is_function = inspect.isfunction(thing) or inspect.ismethod(thing)
                found[f"{path}:{label}"] = parameters(thing) if is_function else None
    return found


def fits(released, present):
    """Whether every call that suited the released parameters means the same to the present ones."""
    positional = [each for each in released if each[1] == "POSITIONAL_OR_KEYWORD"]
    by_name = {name: (kind, default) for name, kind, default in present}
    kinds = {kind for kind, _ in by_name.values()}
    if [each[:2] for each in present[: len(positional)]] != [each[:2] for each in positional]:
        return False
    for name, kind, default in released:
        if kind.startswith("VAR"):
            if kind not in kinds:
                return False
        elif name not in by_name or default not in (None, by_name[name][1]):
            return False
    known = {name for name, *_ in released}
    return all(n in known or kind.startswith("VAR") or d is not None for n, kind, d in present)


def broken(released, needs):
    """The released names that are gone, or whose parameters no longer fit."""
    present = public_names(needs)
    return [
        name
        for name, pinned in released[needs].items()
        if name not in present or (pinned is not None and not fits(pinned, present[name] or []))
    ]


if __name__ == "__main__":
    groups = [
        f'"{needs}": {{\n'
        + ",\n".join(
            f' "{name}": {json.dumps(value)}' for name, value in public_names(needs).items()
        )
        + "\n}"
        for needs in MODULES
    ]
    print("{" + ",\n".join(groups) + "}")
