"""Self-play on Ray. It needs the `ray` extra."""

from sackson_envs.interop.ray.cluster import local_ray

__all__ = ["local_ray"]
