"""Starting a Ray that keeps to this machine, and joining one that runs already."""

import importlib
import logging
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import psutil

from sackson_envs.base.checks import brief, require
from sackson_envs.base.errors import ClusterError, InvalidOptionError, OrderError
from sackson_envs.base.resources import thread_count

if TYPE_CHECKING:
    import ray
else:
    ray = require("ray", "ray")

LOCAL, AUTO = "local", "auto"

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_ENVIRONMENT = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
# Ray would print its workers' output among a command's results.
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
_ANSWER_SECONDS = 5.0
# How a client opens an HTTP/2 connection. A server's first frame is then of type SETTINGS.
_GREETING, _SETTINGS = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0", b"\4"


@contextmanager
def local_ray(cpus: int | None = None, **options: Any) -> Iterator[None]:
    """Start a Ray on 127.0.0.1 that contacts no other address, and stop it after the block.

    `cpus` defaults to all that the process may use. Other keywords go to `ray.init`.

    Raises:
        ClusterError: If Ray does not start, or this version of it cannot be kept to this machine.
    """
    # Ray asks a cloud's metadata server about any TPU that it finds.
    settings = {"num_cpus": thread_count(cpus), "resources": {"TPU": 0}, **_QUIET, **options}
    if ray.is_initialized():
        raise OrderError(f"This process has joined a Ray already. Its address is {AUTO!r}.")
    if gone := [name for owner, name, _ in _patches() if not hasattr(owner, name)]:
        raise ClusterError(
            f"This version of Ray has no {' or '.join(gone)}, so sackson-envs cannot keep a local "
            "Ray from looking up outside addresses, and starts none. Start your own with "
            f"`ray start --head`, and join it with --ray {AUTO} or ray_address={AUTO!r}."
        )
    try:
        _start(settings)
        yield
    except KeyboardInterrupt:
        _hurry()
        raise
    finally:
        ray.shutdown()


def _private(module: str) -> Any:
    """One of Ray's private modules, or `None` if this version of Ray lacks it."""
    with suppress(ImportError):
        return importlib.import_module(f"ray._private.{module}")


def _patches() -> list[tuple[Any, str, Any]]:
    """Those of `loopback_only`: an owner, which a later Ray may lack, a name and a replacement."""
    return [
        (_private("ray_constants"), "ENABLE_RAY_CLUSTER", False),  # Read when Ray was imported.
        (getattr(_private("node"), "Node", None), "start_api_server", lambda *_, **__: None),
    ]


def _hurry() -> None:
    """Have `ray.shutdown` kill the node's processes, where it would give each a second to end."""
    node: Any = getattr(_private("worker"), "_global_node", None)
    if not all(hasattr(node, name) for name in ("kill_all_processes", "live_processes")):
        return
    stop = node.kill_all_processes

    def kill(**how: Any) -> None:
        # Workers and agents are the raylet's children, and would outlive it.
        offspring = []
        if raylet := dict(node.live_processes()).get("raylet"):
            with suppress(psutil.Error):
                offspring = psutil.Process(raylet.pid).children(recursive=True)
        stop(**how | {"allow_graceful": False})
        for child in offspring:
            with suppress(psutil.Error):
                child.kill()

    node.kill_all_processes = kill


def _start(settings: dict[str, Any]) -> None:
    try:
        with loopback_only():
            ray.init(LOCAL, include_dashboard=False, **settings)
    except Exception as error:  # Ray raises the bare class when a node fails to start.
        raise ClusterError(f"Could not start a local Ray: {error}") from error


@contextmanager
def loopback_only() -> Iterator[None]:
    """Ray nodes that this process starts inside the block look up no outside address.

    Ray finds its own address by the route to a public name server unless clusters are switched off.
    Its API server asks three clouds' metadata servers even with the dashboard and the statistics
    off. No setting stops that, so the server, which tasks and actors do not need, is not started.
    """
    with ExitStack() as undo:
        for name, value in _ENVIRONMENT.items():
            if name in os.environ:
                undo.callback(os.environ.__setitem__, name, os.environ[name])
            else:
                undo.callback(os.environ.pop, name, None)
            os.environ[name] = value
        for owner, name, replacement in _patches():
            if hasattr(owner, name):  # Joining a user's own Ray does not depend on it.
                undo.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, replacement)
        yield


@contextmanager
def joined(address: object, cpus: int | None) -> Iterator[None]:
    """Inside, this process is part of the Ray at an address. `cpus` are those of a local one."""
    if not isinstance(address, str):
        raise _malformed(address)
    address = address.strip()
    if address.lower() == LOCAL:
        with local_ray(cpus):
            yield
    elif ray.is_initialized():
        own = ray.get_runtime_context().gcs_address
        if address.lower() != AUTO and _place(address) != _place(own):
            raise OrderError(
                f"This process has joined the Ray at {own}, so it cannot use {address}. "
                f"Give {AUTO!r} as the address, or call ray.shutdown() first."
            )
        yield
    else:
        try:
            _join(_discovered() if address.lower() == AUTO else address)
            yield
        finally:
            ray.shutdown()


def _join(address: str) -> None:
    host, port = _place(address)
    _knock(address, host, port)
    try:
        # Otherwise Ray swaps a loopback address for the machine's outside one.
        with loopback_only() if host in _LOOPBACK else nullcontext():
            ray.init(address, **_QUIET)
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        cause = error.__cause__ or error
        raise ClusterError(f"Could not join the Ray at {address}: {cause}") from error


def _discovered() -> str:
    find = getattr(_private("services"), "get_ray_address_from_environment", None)
    if not (find or os.environ.get("RAY_ADDRESS")):
        raise ClusterError(f"This version of Ray cannot be asked for {AUTO!r}. Give HOST:PORT.")
    try:
        return find(AUTO, None) if find else os.environ["RAY_ADDRESS"]
    except ConnectionError:
        raise ClusterError(
            "No Ray runs on this machine, and RAY_ADDRESS is not set. Start one with `ray start`, "
            f"or give {LOCAL!r} as the address to have one started."
        ) from None


def _place(address: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.scheme in ("", "ray") and parts.hostname and parts.port and not parts.path:
            return "127.0.0.1" if parts.hostname == "localhost" else parts.hostname, parts.port
    raise _malformed(address)


def _malformed(address: object) -> InvalidOptionError:
    return InvalidOptionError(
        f"A Ray address is {LOCAL!r}, {AUTO!r}, HOST:PORT or ray://HOST:PORT, not {brief(address)}."
    )


def _knock(address: str, host: str, port: int) -> None:
    """Refuse an address with no gRPC server behind it, which Ray would try for minutes."""
    encrypted = os.environ.get("RAY_USE_TLS", "0").lower() in ("1", "true")
    try:
        with socket.create_connection((host, port), _ANSWER_SECONDS) as line:
            if encrypted:
                return
            line.sendall(_GREETING)
            with line.makefile("rb") as answer:
                if answer.read(4)[3:] == _SETTINGS:
                    return
        reason = "another kind of server listens there"
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).lower()
    raise ClusterError(
        f"No Ray answers at {address}: {reason}. Give the address that `ray start --head` printed."
    )
