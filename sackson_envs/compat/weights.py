"""Weights and checkpoints of formats 1 and 2, and those of any format with the first network.

Such a checkpoint holds no games, window or copies, so its run goes on with new ones.
"""

from typing import Any

import numpy as np

from sackson_envs.base.checks import one_of, whole_number
from sackson_envs.base.limits import MAX_TRAINING_STEPS
from sackson_envs.base.types import Array
from sackson_envs.bots.networks.weights import MODULE, SPARSE, WEIGHTS_FORMAT, Weights, plain_name
from sackson_envs.compat import patches
from sackson_envs.core.game import Game


def upgraded(
    header: dict[str, Any], arrays: dict[str, Array], game: Game, width: int, recipe: str
) -> tuple[Weights, dict[str, Any], dict[str, Array]]:
    """What the header describes, as yet without its arrays, and the file as today's would be."""
    if (version := header["format"]) == 2:
        kind = one_of("network", header.get("network"), (SPARSE, MODULE))
        weights = Weights(game, width, recipe, {}, kind)
    else:
        weights = patches.described(header, game, width, recipe)
    if version == WEIGHTS_FORMAT:
        return weights, header, arrays
    if isinstance(settings := header.get("settings"), dict):
        fixed = {"planes": "all", "channels_first": False, "opponents": [], "method": "puct"}
        fixed |= {"selfplay": True}
        header = header | {"settings": fixed | settings}
    if "updates" in header:
        updates = whole_number("updates", header["updates"], 0, MAX_TRAINING_STEPS)
        count = sum(name.startswith("exp_avg.") for name in arrays)
        arrays = arrays | {"adam_steps": np.full(count, updates)}
    return weights, header, {plain_name(name): array for name, array in arrays.items()}
