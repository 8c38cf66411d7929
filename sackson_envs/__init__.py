from sackson_envs import games
from sackson_envs.core.catalog import game, load_state
