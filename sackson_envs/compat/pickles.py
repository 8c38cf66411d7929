"""Pickles of earlier formats.

Those of format 1 and those without a version both hold an object's attributes. The latter hold raw
structs, which are read by the names of their fields. A migration of either gives each field the
name of its key, with a `_` in front if its attribute is private. Format 2 holds declared fields.
"""

from typing import Any

import numpy as np

from sackson_envs.base.pickling import declared
from sackson_envs.bots.play_loop import NETWORK
from sackson_envs.bots.trained import PredictorBot
from sackson_envs.compat.patches import PatchWeights
from sackson_envs.core.game import game_from
from sackson_envs.core.positions import Positions
from sackson_envs.engine.batch_step import TIMING
from sackson_envs.engine.layout import layout_of
from sackson_envs.engine.random_streams import STRIDE
from sackson_envs.envs.episode import Episode
from sackson_envs.envs.seat_episode import SeatEpisode

Data = dict[str, Any]
_OLD_FIELDS = {"payoff": "terms", "shaping_state": "ledger", "bot_stream": "choices"}


class Exclusive:
    """The lock of a batch, which a pickle without a version names."""


def upgraded(thing: Any, state: Data) -> Data:
    """Today's state for an empty object, which may become one of another class."""
    data = {name: value for name, value in state.items() if name != "pickle_format"}
    if state.get("pickle_format", 1) == 1:
        data = _declared_fields(thing, data)
    data = {part: dict(data[part]) for part in ("fields", "others")}
    if "Recipe" in _our_bases(thing):
        _recipe_state(data["fields"], data["others"])
    return data


def _our_bases(thing: Any) -> list[str]:
    return [b.__name__ for b in type(thing).__mro__ if b.__module__.startswith("sackson_envs.")]


def _declared_fields(thing: Any, data: Data) -> Data:
    """Turn the attributes that a pickle of format 1 holds into the fields of format 2."""
    for migrate in filter(None, map(_MIGRATIONS.get, _our_bases(thing))):
        migrate(thing, data)
    keys, ours = declared(type(thing))
    names = {key: "_" * name.startswith("_") + key for key, name in keys.items()}
    fields = {key: data.pop(name) for key, name in names.items() if name in data}
    fields |= {key: _whole(fields[key], dtype) for key, dtype in thing._structs.items()}
    return {"fields": fields, "others": {k: v for k, v in data.items() if k not in ours}}


def _whole(fields: Any, dtype: np.dtype[Any]) -> Any:
    """Structs as a dict by today's names, with zeros in the fields that they have gained."""
    if dtype.names is None:
        return fields
    given = fields if isinstance(fields, dict) else {n: fields[n] for n in fields.dtype.names}
    found = {name: given.get(_OLD_FIELDS.get(name, name), 0) for name in dtype.names}
    return {name: _whole(value, dtype[name]) for name, value in found.items()}


def _change(data: Data, defaults: Data | None = None, **new_names: str) -> None:
    data.update({new: data.pop(old) for old, new in new_names.items() if old in data})
    data.update((defaults or {}) | data)


def _changes(defaults: Data | None = None, **new_names: str) -> Any:
    return lambda _, data: _change(data, defaults, **new_names)


def _state(_: Any, data: Data) -> None:
    _change(data, record="position")
    if "_history" not in data:
        data["_history"] = data["_whole_history"][: data["_count"]]


def _symmetry(_: Any, data: Data) -> None:
    numbers = {name: data.pop(name) for name in data.keys() - {"game"}}
    _change(data, {"_map": numbers}, game="_game")


def _arrays(_: Any, data: Data) -> None:
    data.pop("in_use", None)
    if "layout" not in data:
        del data["plane_size"]
        data["layout"] = layout_of(data.pop("game").rules, dtype=data.pop("dtype"))
    _change(data, {"starts": None}, choices="bot_streams", ledgers="shaping_states")


def _batch(_: Any, data: Data) -> None:
    """A batch that kept no lengths counts them from here. Its random actions moved no stream."""
    _change(data, table="arrays", _terms="_payoff")
    data["arrays"].bot_streams["state"] += np.array([data.pop("_draws", 0)], np.uint64) * STRIDE
    for name in ("_games", "_shaping", "_suggestions", "_suggested"):
        data.pop(name, None)
    rules, timings = data["arrays"].rules, np.zeros(data["arrays"].n, TIMING)
    timings["began"], finals = 1, np.zeros(0, rules.position_dtype)
    history = {"_clock": 1, "_timings": timings, "_finals": finals, "_seeded": True}
    _change(data, {"_game": game_from(rules.name, rules.options), **history})


def _turn_env(_: Any, data: Data) -> None:
    defaults: Data = {"_layout": layout_of(data["game"].rules), "_starts": None}
    defaults["_seeded"] = data["_episode"] is not None
    if "infos" in data:
        defaults["_scores"] = data["_episode"].final_scores()
    _change(data, defaults, infos="_infos", _terms="_payoff")


def _learner_env(_: Any, data: Data) -> None:
    layout = data["_arrays"].layout if "_arrays" in data else layout_of(data["game"].rules)
    _change(data, {"_layout": layout, "_starts": None, "_seeded": True}, _terms="_payoff")


def _vector_env(_: Any, data: Data) -> None:
    _change(data, _table="_arrays", _matches="_games")
    _change(data, {"_payoff": data["_games"].payoff, "_wanted_seat": data["_games"].wanted_seat})


def _single_env(_: Any, data: Data) -> None:
    stream, seat, old = data.pop("_choices", None), data.pop("_seat", None), data["_episode"]
    if isinstance(old, Episode):
        data["_episode"] = episode = SeatEpisode(old.state, old._payoff, stream, seat)
        episode.learner["shaping_state"], episode.ended = old._shaping_state, old.over


def _jax_env(_: Any, data: Data) -> None:
    _change(data, _terms="_payoff")
    if data.setdefault("_starts", None) is not None:
        data["_starts"] = Positions(data["game"], data["game"].rules.unpack(data["_starts"]))


def _weights(weights: Any, data: Data) -> None:
    if data.setdefault("network", PatchWeights.network) == PatchWeights.network:
        object.__setattr__(weights, "__class__", PatchWeights)
    else:
        del data["radius"]


def _trained_bot(bot: Any, data: Data) -> None:
    data.pop("code", None), data.pop("is_exact", None)
    if isinstance(weights := data["_weights"], PatchWeights):
        bot.__class__ = PredictorBot
        data.update(_game=weights.game, _predict=weights.predict, _views=("all", False))
        del data["_weights"]
    else:
        data["code"] = NETWORK + data["_simulations"]


def _network(network: Any, data: Data) -> None:
    if "places" in data["_parameters"]:
        from sackson_envs.compat.patch_network import PatchNetwork  # It needs an extra.

        network.__class__ = PatchNetwork
    else:
        del data["radius"]


def _recipe(_: Any, data: Data) -> None:
    del data["radius"]
    data.pop("_opponent_names", None)
    _change(data, {"_stamp": None, "_play": {}})


def _recipe_state(fields: Data, others: Data) -> None:
    """A recipe held the parts of its state one by one. In format 1 they are not declared fields."""
    from sackson_envs.train.checkpoint import adam_arrays  # It needs an extra.

    steps, curve, updates, optimizer, play = (
        fields.pop(name.lstrip("_")) if name not in others else others.pop(name)
        for name in ("steps", "curve", "_updates", "_optimizer", "_play")
    )
    fields["bots"] = None  # They are made anew from the recipe's opponents.
    header = {"format": 3, "steps": steps, "updates": updates, "curve": list(map(list, curve))}
    fields["state"] = header, adam_arrays(optimizer, others["network"]) | play


_MIGRATIONS = {
    "Batch": _batch,
    "Bot": _changes(_choices="_stream"),
    "Env": _jax_env,
    "Episode": _changes(_terms="_payoff", _ledger="_shaping_state"),
    "GameArrays": _arrays,
    "LearnerEnv": _learner_env,
    "LearnerGames": _changes(table="arrays", records="episodes", terms="payoff"),
    "Model": _changes({"views": ("all", False)}),
    "Network": _network,
    "PolicyBot": _changes({"_pad": False, "_views": ()}),
    "Positions": _changes(game="_game", positions="_positions"),
    "PredictorBot": _changes({"_views": ("all", False)}),
    "Recipe": _recipe,
    "SearchBot": _changes({"_pad": False, "_by_gumbel": False}),
    "SeatEnv": _single_env,
    "SeatVectorEnv": _vector_env,
    "State": _state,
    "Symmetry": _symmetry,
    "TrainedBot": _trained_bot,
    "TurnEnv": _turn_env,
    "Weights": _weights,
}
