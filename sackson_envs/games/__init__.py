"""The games. Each folder holds one, and is listed here."""

from sackson_envs.engine.catalog import RULESETS
from sackson_envs.games.passage.ruleset import Passage
from sackson_envs.games.thrust.ruleset import HexThrust, Thrust

RULESETS.update({ruleset.name: ruleset for ruleset in (Thrust, HexThrust, Passage)})
