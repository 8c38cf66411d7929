"""An extension for Griffe, by which the reference spells out shared arguments as `help` does.

It reads only the source, so that the site builds without the other extras.
"""

from types import SimpleNamespace

import griffe

from sackson_envs.base.docstrings import arguments_as_in

SOURCES = {"Game.batch": "core.game.Game.batch", "Settings": "train.settings.Settings"}


def within(parent):
    for member in parent.members.values():
        if not member.is_alias:
            yield member
            yield from within(member)


class RuntimeDocstrings(griffe.Extension):
    def on_attribute_instance(self, attr, **_):
        """Show a recipe's setting with its default, in place of the call that declares it."""
        if isinstance(attr.value, griffe.ExprCall) and str(attr.value.function).endswith("setting"):
            attr.value = attr.value.arguments[0]

    def on_package(self, pkg, **_):
        for name, path in SOURCES.items():
            spell_out = arguments_as_in(SimpleNamespace(__doc__=pkg[path].docstring.value))
            for each in within(pkg):
                if each.docstring and f": As in `{name}`" in each.docstring.value:
                    text = SimpleNamespace(__doc__=each.docstring.value)
                    each.docstring.value = spell_out(text).__doc__
