"""Weights and checkpoints of earlier formats.

A checkpoint of format 1 or 2 holds no games, window or copies, so its run goes on with new ones.
No file before format 4 measured sampled play, or tells how its run began and its opponents played.
"""

from typing import Any

import numpy as np

from sackson_envs.base.checks import whole_number
from sackson_envs.base.limits import MAX_TRAINING_STEPS
from sackson_envs.base.types import Array


def upgraded(header: dict[str, Any], arrays: dict[str, Array]) -> tuple[Any, dict[str, Array]]:
    """Turn a file's header and arrays into those that today's format would have."""
    if header["format"] == 1:
        header = header | {"network": "patches"}
    if header["format"] <= 2:
        header = header | (views := {"planes": "all", "channels_first": False})
        if isinstance(settings := header.get("settings"), dict):
            fixed = views | {"opponents": [], "method": "puct", "selfplay": True}
            header["settings"] = fixed | settings
        arrays = {name.replace("_orig_mod.", ""): array for name, array in arrays.items()}
        if "updates" in header:
            updates = whole_number("updates", header["updates"], 0, MAX_TRAINING_STEPS)
            count = sum(name.startswith("exp_avg.") for name in arrays)
            arrays["adam_steps"] = np.full(count, updates)
    if header["format"] <= 3:
        curves: dict[str, Any] = {"likeliest": header.get("curve"), "sampled": []}
        header = header | {"sample": False, "curves": curves, "origin": None, "plays": None}
    return header, arrays
