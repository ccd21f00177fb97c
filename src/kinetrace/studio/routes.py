"""The addresses that the page uses. A video is named by its id, so no request ever names a file."""

import re
import tempfile
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Route

from kinetrace.errors import KinetraceError, OutputError, UsageError, VideoError
from kinetrace.io.labels.reading import FORMATS, UNITS
from kinetrace.io.project_file import Video
from kinetrace.io.project_items import Edit, Seconds
from kinetrace.reports.pages import render_page
from kinetrace.reports.subject_boxes import described_boxes
from kinetrace.runtime.cache import key_of
from kinetrace.runtime.faults import explanation
from kinetrace.runtime.names import readable
from kinetrace.runtime.spans import Span
from kinetrace.studio import exchange
from kinetrace.studio.engine import Engine
from kinetrace.studio.frames import FrameServer
from kinetrace.studio.guard import Guard
from kinetrace.studio.project import ConflictError
from kinetrace.studio.results import results_of
from kinetrace.studio.status import video_list, work_status

Parsed = TypeVar("Parsed")

HISTORY_PAGE = 50
# A video is sent in parts of this many seconds, within these limits in bytes.
PART_SECONDS, PART_BYTES = 8, (2**17, 2**22)
STATUS_OF = {ConflictError: 409, OutputError: 507, CancelledError: 503}
Revision = Annotated[int, Meta(ge=0, le=2**53)]


class _Poll(Struct):
    revision: Revision
    videos: str = ""


class _Frames(Struct):
    start: Seconds
    count: Annotated[int, Meta(ge=1, le=100)]
    stride: Annotated[int, Meta(ge=1, le=1000)] = 1


class _Example(Struct):
    subject: str | None
    start: Seconds
    end: Seconds


def _query(request: Request, kind: type[Parsed]) -> Parsed:
    return msgspec.convert(dict(request.query_params), kind, strict=False)


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def _endpoint(handler: Callable[..., object], body: type | None) -> Callable[[Request], Awaitable[Response]]:
    """Runs the handler on a thread, with the request and any decoded `body`. An error becomes its message."""

    def respond(request: Request, content: bytes) -> Response:
        try:
            result = handler(request) if body is None else handler(request, msgspec.json.decode(content, type=body))
        except (KinetraceError, CancelledError, msgspec.MsgspecError) as error:
            return _json({"error": readable(str(error)) or "The studio is closing."}, STATUS_OF.get(type(error), 400))
        except OSError as error:
            return _json({"error": readable(explanation(error) or "")}, STATUS_OF[OutputError])
        return result if isinstance(result, Response) else _json(result)

    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(respond, request, await request.body())

    return endpoint


class Routes:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._project, self._frames = engine, engine.project, FrameServer()

    def app(self, token: str) -> Starlette:
        handlers: list[tuple[str, Callable[..., object], type | None]] = [
            ("", self.page, None),
            ("items", self.items, None),
            ("poll", self.poll, None),
            ("edits", self.edit, Edit),
            ("history/{through:int}", self.history, None),
            ("pause", self.pause, bool),
            ("import", self.read_labels, exchange.Upload),
            ("estimate", self.estimate, None),
            ("results", self.results, None),
            ("export/{name}", self.export, None),
            ("videos/{video}/playback", self.playback, None),
            ("videos/{video}/file", self.file, None),
            ("videos/{video}/frames", self.frames, None),
            ("videos/{video}/answer", self.answer, None),
            ("videos/{video}/boxes", self.boxes, None),
            ("videos/{video}/search", self.search, _Example),
        ]
        routes = [
            Route(f"/{token}/{path}", _endpoint(handler, body), methods=["POST" if body else "GET"])
            for path, handler, body in handlers
        ]
        return Starlette(routes=routes, middleware=[Middleware(Guard, token)])

    def _video(self, request: Request) -> Video:
        if (video := self._project.contents.videos.get(request.path_params["video"])) is None:
            raise UsageError("That video is not in the project.")
        return video

    def page(self, request: Request) -> Response:
        contents = self._project.contents
        data = {"project": contents.id, "name": readable(contents.folder.name)}
        values = {"title": data["name"], "data": data, "formats": FORMATS, "units": UNITS}
        return HTMLResponse(render_page("studio.html", "kinetrace.studio", **values))

    def items(self, request: Request) -> dict[str, Any]:
        contents = self._project.contents
        return {"revision": contents.revision, "items": list(contents.items.values())}

    def poll(self, request: Request) -> dict[str, Any]:
        """The edits after a revision, the state of the work, and the videos unless the page has this list already."""
        asked, snapshot = _query(request, _Poll), self._engine.analysis.snapshot()
        videos, revision = video_list(self._engine, snapshot), snapshot.contents.revision
        return {
            "revision": revision,
            "edits": self._project.edits(asked.revision, revision),
            "listing": (listing := key_of(videos)),
            "videos": None if listing == asked.videos else videos,
            "work": work_status(self._engine, snapshot),
        }

    def edit(self, request: Request, edit: Edit) -> int:
        revision = self._project.apply(edit)
        self._engine.edited()
        return revision

    def history(self, request: Request) -> list[dict[str, object]]:
        through = min(request.path_params["through"], self._project.contents.revision)
        return self._project.edits(through - HISTORY_PAGE, through)

    def pause(self, request: Request, paused: bool) -> None:
        self._engine.pause(paused)

    def read_labels(self, request: Request, upload: exchange.Upload) -> dict[str, Any]:
        self._engine.library.scan()
        return exchange.read_upload(upload, self._engine.library, self._project.contents)

    def estimate(self, request: Request) -> dict[str, Any]:
        snapshot = self._engine.analysis.complete_snapshot()
        return {"revision": snapshot.contents.revision, **self._engine.tester.call("estimate", snapshot)}

    def results(self, request: Request) -> object:
        return list(results_of(self._engine.analysis.snapshot(), self._engine.outcome, self._project.work))

    def export(self, request: Request) -> Response:
        """All that is exported follows from the project as it is now, even if that means waiting for the training."""
        match request.path_params["name"]:
            case "labels.csv":
                content = exchange.labels_table(self._project.contents)
            case "table.csv":
                content = exchange.results_table(list(results_of(*self._engine.update(), self._project.work)))
            case "events.csv":
                content = exchange.events_table(list(results_of(*self._engine.update(), self._project.work)))
            case "regions.csv":
                content = exchange.regions_table(self._project.contents)
            case "model.kt":
                with tempfile.TemporaryDirectory() as folder:
                    self._engine.learner.call(
                        "export", self._engine.analysis.complete_snapshot(), path := Path(folder, "model")
                    )
                    content = path.read_bytes()
            case _:
                raise UsageError("There is no such export.")
        return Response(content, media_type="application/octet-stream")

    def playback(self, request: Request) -> object:
        self._engine.analysis.wanted = (video := self._video(request)).id
        return self._engine.library.playback(video)

    def file(self, request: Request) -> Response:
        """Only a file that has been decoded as a video is ever sent."""
        playback = self._engine.library.playback(video := self._video(request))
        if not playback.native:
            raise VideoError(f"{video.name}: browsers cannot play it as it is.")
        path = self._project.contents.folder / video.path
        status, kind = path.stat(), "video/webm" if path.suffix.lower() == ".webm" else "video/mp4"
        response = FileResponse(path, media_type=kind, stat_result=status)
        response.chunk_size = int(np.clip(PART_SECONDS * status.st_size / playback.duration, *PART_BYTES))
        # Browsers ask for all the rest of the file at each seek. Given a part, they come back when they need more.
        headers = MutableHeaders(scope=request.scope)
        if rest := re.fullmatch(r"bytes=(\d{1,18})-", headers.get("range", "")):
            headers["range"] = f"{rest[0]}{int(rest[1]) + response.chunk_size - 1}"
        return response

    def frames(self, request: Request) -> Response:
        asked, source = _query(request, _Frames), self._engine.library.seekable(self._video(request))
        packed = self._frames.read(source, asked.start, asked.count, asked.stride)
        return Response(packed, media_type="application/octet-stream")

    def answer(self, request: Request) -> object:
        return self._engine.outcome.answers.get((self._video(request).id, request.query_params.get("subject")))

    def boxes(self, request: Request) -> object:
        return described_boxes(self._engine.subjects(self._video(request)))

    def search(self, request: Request, example: _Example) -> object:
        whose, span = (self._video(request).id, example.subject), Span(example.start, example.end)
        return self._engine.learner.call("search", self._engine.analysis.snapshot(), whose, span)
