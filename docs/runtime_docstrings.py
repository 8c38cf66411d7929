"""An extension for Griffe, by which the reference shows the docstrings that are made at import."""

import inspect
import pkgutil

import griffe


class RuntimeDocstrings(griffe.Extension):
    def on_instance(self, obj, **_):
        if obj.docstring and ": As in `" in obj.docstring.value:
            text = inspect.getdoc(pkgutil.resolve_name(obj.path))
            obj.docstring = griffe.Docstring(text, parent=obj, parser="google")
