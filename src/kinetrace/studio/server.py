"""Runs the studio on this machine's loopback address until it is interrupted."""

import secrets
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import uvicorn

from kinetrace.errors import DataError, UsageError
from kinetrace.studio.engine import Engine
from kinetrace.studio.project import Project, project_path
from kinetrace.studio.routes import Routes
from kinetrace.video.spaced import check_rate

LOOPBACK, DEFAULT_PORT = "127.0.0.1", 8765


def _listening(port: int | None) -> socket.socket:
    """The usual port is preferred, because a browser keeps unsaved edits by port."""
    if port is None:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, DEFAULT_PORT))
    try:
        return socket.create_server((LOOPBACK, port or 0))
    except OSError as error:
        raise UsageError(f"The port {port} is taken or not allowed. Give another, or leave --port out.") from error


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, engine: Engine) -> None:
        super().__init__(config)
        self._engine = engine

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._engine.close()  # Requests that wait for training then end at once.
        await super().shutdown(sockets)


def serve(
    folder: Path,
    ready: Callable[[str, Path], None],
    project: Path | None = None,
    port: int | None = None,
    frame_rate: float | None = None,
    jobs: int | None = None,
) -> None:
    """`ready` is told the page's address and the project's file."""
    if not folder.is_dir():
        raise DataError(f"{folder}: no such folder. Give the folder that holds the videos.")
    if frame_rate is not None:
        check_rate(frame_rate)
    if jobs is not None and jobs < 1:
        raise UsageError(f"The number of jobs must be 1 or more, not {jobs}.")
    with (
        _listening(port) as listener,
        closing(Project(project or project_path(folder), folder, frame_rate)) as opened,
        closing(Engine(opened, jobs)) as engine,
    ):
        # Connections inherit this. Without it every small answer waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        token = secrets.token_hex(16)
        engine.start()
        config = uvicorn.Config(
            Routes(engine).app(token),
            lifespan="off",
            ws="none",
            proxy_headers=False,
            access_log=False,
            log_level="error",
            timeout_graceful_shutdown=1,
        )
        ready(f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/", opened.path)
        with suppress(KeyboardInterrupt):  # Ctrl-C is the ordinary way to end.
            _Server(config, engine).run([listener])
