"""A handler for XLA's foreign function interface, which runs `host.run` without Python.

The structs are the beginnings of those in `xla/ffi/api/c_api.h`, which comes with jaxlib. All that
the loop reads is an operand of the call, the rules' tables too. So a compiled JAX program holds no
address, and may outlive its environment or be loaded from JAX's cache by another process.
"""

import ctypes
import functools
import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np
from numba import typeof

from sackson_envs.base.errors import UntestedVersionWarning
from sackson_envs.base.types import Array, Struct
from sackson_envs.interop.jax import host
from sackson_envs.jit import thread_pool
from sackson_envs.jit.compiler import entry, kernel
from sackson_envs.jit.fingerprint import digest
from sackson_envs.jit.foreign import assembled, c_function, c_text, call, linked, struct_at, word_at
from sackson_envs.jit.instructions import address_of, on_stack
from sackson_envs.jit.scratch import fill, scratch
from sackson_envs.jit.thread_pool import TASK, finish, offer, take_blocks, worth_waking

_MAJOR, _MINOR = 0, 3  # The version of the interface that the structs below are written for.


def _struct(names: str, **others: Any) -> np.dtype[Any]:
    """Each begins with its size and an extension. A field is 64 bits, unless it is in `others`."""
    fields = ["struct_size", "extension", *names.split()]
    return np.dtype([(name, others.get(name, np.int64)) for name in fields], align=True)


_VERSION = _struct("major minor", major=np.int32, minor=np.int32)
_API = _struct(
    "version internal create_error get_message destroy_error others schedule",
    version=_VERSION,
    others=(np.int64, 8),
)
_LIST = _struct("count kinds buffers")
_FRAME = _struct(
    "api context stage operands results", stage=np.int32, operands=_LIST, results=_LIST
)
_BUFFER = _struct("element data rank dims", element=np.int32)
_NEW_ERROR, _OLD_ERROR = _struct("message code", code=np.int32), _struct("error")
_JOB = _struct("context function argument")
_QUERY = np.dtype([("struct_size", "i8"), ("kind", "i4"), ("next", "i8"), ("answer", "i8")], True)
_METADATA = np.dtype([("struct_size", "i8"), ("version", _VERSION), ("traits", "u4")], True)
_VERSION_SIZE, _NEW_ERROR_SIZE = _VERSION.itemsize, _NEW_ERROR.itemsize
_OLD_ERROR_SIZE, _JOB_SIZE = _OLD_ERROR.itemsize, _JOB.itemsize
_ASKS_METADATA, _INVALID_ARGUMENT = 1, 3
_BYTE_ELEMENTS = 1, 6  # Booleans and uint8. All others in our calls have four bytes.

_SPANS = np.dtype([("words", np.int64, (2 * 32,))], align=True)
_out_of_bounds = c_text("out_of_bounds", "index is out of bounds")
_refusal = c_text("refusal", host.REFUSAL)
_queue, _loop_for = linked("sackson_envs_queue", thread_pool.QUEUE), host.run.address_for


@kernel
def _note_spans(buffers: Struct, spans: Array) -> None:
    for index in range(buffers.count):
        buffer = struct_at(_BUFFER, word_at(buffers.buffers, index))
        size = 1 if buffer.element in _BYTE_ELEMENTS else 4
        for axis in range(buffer.rank):
            size *= word_at(buffer.dims, axis)
        spans[2 * index], spans[2 * index + 1] = buffer.data, size


@c_function
def _helper(kind: Any, rank: int) -> int:
    take_blocks(_queue(), rank)
    return 0


@kernel
def _ask_for_help(frame: Struct, threads: int) -> None:
    """XLA's threads help, as only Python can wake ours. If it has none, the caller does it all."""
    api, job, refusal = struct_at(_API, frame.api), scratch(_JOB), scratch(_OLD_ERROR)
    job.struct_size, job.extension, job.context = _JOB_SIZE, 0, frame.context
    for rank in range(1, threads):
        job.function, job.argument = _helper(None), rank
        refusal.error = call(api.schedule, address_of(job))
        if refusal.error:
            refusal.struct_size, refusal.extension = _OLD_ERROR_SIZE, 0
            call(api.destroy_error, address_of(refusal))


@kernel
def _failure(frame: Struct, message: int) -> int:
    """Make the error that JAX raises, from the address of its text."""
    error = scratch(_NEW_ERROR)
    error.struct_size, error.extension = _NEW_ERROR_SIZE, 0
    error.message, error.code = message, _INVALID_ARGUMENT
    return call(struct_at(_API, frame.api).create_error, address_of(error))


@c_function
def _handler(kind: Any, address: int) -> int:
    """Returns 0, or an error."""
    frame = struct_at(_FRAME, address)
    if frame.extension and struct_at(_QUERY, frame.extension).kind == _ASKS_METADATA:
        answer = struct_at(_METADATA, struct_at(_QUERY, frame.extension).answer)
        fill(answer.version, 0)
        answer.version.struct_size, answer.traits = _VERSION_SIZE, 0
        answer.version.major, answer.version.minor = _MAJOR, _MINOR
        return 0
    spans, task = scratch(_SPANS).words, scratch(TASK)
    _note_spans(frame.operands, spans)
    _note_spans(frame.results, spans[2 * frame.operands.count :])
    threads, arguments = assembled(kind, spans)
    games = len(arguments[-1][0])
    task.loop, task.arguments = _loop_for(arguments), on_stack(arguments)
    offer(_queue(), task, 0, games, threads)
    _ask_for_help(frame, worth_waking(games, threads))
    if not finish(_queue(), task):  # With bounds checks: no kernel raises more.
        return _failure(frame, _out_of_bounds())
    for player in arguments[-1][1]:
        if player == host.REFUSED:
            return _failure(frame, _refusal())
    return 0


@entry
def _address_of_handler(example: Any) -> int:
    return _handler(example)


@functools.cache
def _is_compatible() -> bool:
    """By the header's own rule, only a new major version moves or removes what a handler reads."""
    with suppress(AttributeError, OSError, ValueError):
        header = Path(jax.ffi.include_dir(), "xla/ffi/api/c_api.h").read_text("utf-8")
        major, minor = map(int, re.findall(r"#define XLA_FFI_API_(?:MAJOR|MINOR) (\d+)", header))
        return major == _MAJOR and minor >= _MINOR
    return False


@functools.cache
def _warn_once() -> None:
    warnings.warn(
        f"JAX {jax.__version__} does not take handlers for version {_MAJOR}.{_MINOR} of XLA's "
        "foreign function interface, so sackson-envs steps through jax.pure_callback. The games "
        "are the same, but several times slower. JAX 0.10 to 0.12 take them.",
        UntestedVersionWarning,
        stacklevel=2,
    )


_registered: set[str] = set()


def caller(threads: int, examples: tuple[Any, ...], shapes: list[Any]) -> Any:
    """Give the function that calls `host.run` on a CPU, or `None` if this JAX will not have it.

    `examples` are the loop's arguments for no games. Under `vmap`, one call steps all games, and
    all inputs must be mapped or none.
    """
    name = f"sackson_envs_{digest([str(typeof(examples)).encode()])}"
    if name not in _registered and _is_compatible():
        handler = ctypes.c_void_p(_address_of_handler((threads, examples)))
        with suppress(jax.errors.JaxRuntimeError):  # XLA may drop a minor version after a year.
            jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(handler))
            _registered.add(name)
    if name not in _registered:
        return _warn_once() if jax.default_backend() == "cpu" else None
    leaves = jax.tree.leaves((threads, examples[:-2]))
    constants = [np.ascontiguousarray(leaf).view(np.uint8) for leaf in leaves]
    target = jax.ffi.ffi_call(
        name, shapes, vmap_method="expand_dims", input_output_aliases={len(constants): 0}
    )
    return lambda *inputs: list(target(*constants, *inputs))
