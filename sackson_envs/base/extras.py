"""Imports of libraries that the base install does not have."""

import importlib
from types import ModuleType

from sackson_envs.base.errors import MissingExtraError


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs {error.name or module}, which comes with the {extra!r} extra. "
            f'In the project\'s folder, run: pip install ".[{extra}]"'
        ) from error
