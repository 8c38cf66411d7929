"""Numba's compiler, set up for functions that only compiled code calls.

Numba optimises each function together with all that it calls, and makes machine code of it. For
rules written as many short functions that repeats the same work at every level, and more than
doubles the time to the first step. Here an inner function stays intermediate code, and is optimised
once, in the entry point that it ends up in.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _NoMachineCode:
    """Stands in for the code generator where Numba would patch a function's machine code."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def set_env(self, name: str, environment: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)


class _LinkedLater(JITCodeLibrary):
    @property
    def codegen(self) -> Any:
        return _NoMachineCode(self._codegen)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class InnerCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkedLater(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class HookCompiler(InnerCompiler):
    """Also promises that the arguments do not overlap in memory.

    Without that, every byte written to a plane or a list of actions could have changed the position
    or the tables, and the machine code would read them all again.
    """

    def compile_extra(self, function: Any) -> Any:
        self.state.flags.noalias = True
        return super().compile_extra(function)
