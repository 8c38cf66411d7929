"""The games for JAX, with Pgx's interface. This needs the `jax` extra."""

from sackson_envs.base.checks import require as _require

_require("jax", "jax")

from sackson_envs.interop.jax.environment import Env, make  # noqa: E402
from sackson_envs.interop.jax.state import State  # noqa: E402

__all__ = ["Env", "State", "make"]
