"""Numba's compiler, set up for rules that are written as many short functions.

Numba optimises each function together with all that it calls, twice, and makes machine code of it.
That repeats the same work at every level, and multiplies the time to the first step. Here an inner
function is only tidied, and is optimised once, in the entry point that it ends up in.
This builds on Numba's private parts, so only `probe` imports it.
"""

import gc
from collections.abc import Callable
from typing import Any, ClassVar

from llvmlite import binding
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, DefaultPassBuilder
from numba.core.typing.templates import AbstractTemplate, infer_global

# Numba's passes for what kernels never use, such as closures, array expressions and `with`.
_NEEDLESS = {
    *("with_lifting", "inline_closure_likes", "make_function_op_code_to_jit_function"),
    *("inline_inlinables", "inline_overloads", "find_literally", "literal_unroll"),
    *("LiteralPropagation", "nopython_rewrites", "rewrite_semantic_constants"),
    "dump_parfor_diagnostics",
}


class OptimisedOnce(JITCodeLibrary):
    _linking_libraries: list[Any]

    def finalize(self) -> None:
        """Link each function that is called, however indirectly, once."""
        callees_first: dict[Any, None] = {}

        def visit(libraries: list[Any]) -> None:
            for library in libraries:
                if library not in callees_first:
                    visit(library._linking_libraries if isinstance(library, _LinkedLater) else [])
                    callees_first[library] = None

        visit(self._linking_libraries)
        # The linker takes only the functions that something linked earlier calls.
        self._linking_libraries = list(reversed(callees_first))
        super().finalize()

    def _verify_declare_only_symbols(self) -> None:
        """A missing function would be called at address 0. Numba looks only for its own."""
        for function in self._final_module.functions:
            if function.is_declaration and function.name.startswith("_ZN"):
                raise RuntimeError(f"{function.name} was not linked.")

    def _pass_builder(self) -> Any:
        tuning = binding.create_pipeline_tuning_options(3)
        # Most loops are short, and vectors only slow them. The others use `byte_vectors`.
        tuning.loop_vectorization = tuning.loop_interleaving = tuning.slp_vectorization = False
        return binding.create_pass_builder(self._codegen._tm, tuning)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        passes = binding.create_new_module_pass_manager()
        if hasattr(passes, "add_sroa_pass"):  # Numba 0.61 lacks it, and compiles more slowly.
            passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._pass_builder())

    def _optimize_final_module(self) -> None:
        builder = self._pass_builder()
        builder.getModulePassManager().run(self._final_module, builder)


class _NoMachineCode:
    """Stands in for the code generator where Numba would patch a function's machine code."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def set_env(self, name: str, environment: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)


class _LinkedLater(OptimisedOnce):
    @property
    def codegen(self) -> Any:
        return _NoMachineCode(self._codegen)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _LeanCompiler(Compiler):
    def define_pipelines(self) -> Any:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [each for each in pipeline.passes if each[0].name() not in _NEEDLESS]
        pipeline.finalize()
        return [pipeline]


class _EntryCompiler(_LeanCompiler):
    """For a function that Python calls."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = OptimisedOnce(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        # Compiling makes millions of objects, and would search them for cycles again and again.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class _KernelCompiler(_LeanCompiler):
    """For a function that only compiled code calls."""

    noalias: ClassVar[bool] = False

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkedLater(self.state.targetctx.codegen(), function.__qualname__)
        self.state.flags.noalias = self.noalias
        return super().compile_extra(function)


class _HookCompiler(_KernelCompiler):
    """Also promises that the arguments do not overlap in memory.

    Without that, every byte written to a plane or a list of actions could have changed the position
    or the tables, and the machine code would read them all again.
    """

    noalias = True


COMPILERS = {"entry": _EntryCompiler, "kernel": _KernelCompiler, "hook": _HookCompiler}


def unmatched_overrides() -> list[str]:
    """Our methods whose originals Numba no longer has, so that it would never call them."""
    ours = {*vars(OptimisedOnce), *vars(_LinkedLater)} - {"_pass_builder"}
    return sorted(name for name in ours if name[:2] != "__" and not hasattr(JITCodeLibrary, name))


def call_directly(name: Any, choose: Callable[..., Any]) -> None:
    """Let a call of `name` in compiled code reach the dispatcher that `choose` picks by its types.

    Numba's `overload` would compile the function again for each kind of caller.
    """

    class Call(AbstractTemplate):
        key = name

        def generic(self, args: Any, keywords: Any) -> Any:
            return types.Dispatcher(choose(*args)).get_call_type(self.context, args, keywords)

        def get_impl_key(self, signature: Any) -> Any:
            return choose(*signature.args).get_overload(signature.args)

    infer_global(name, types.Function(Call))
