"""How the videos and the background work stand, as the page shows it."""

from typing import Any

from kinetrace.errors import VideoError
from kinetrace.io.project_file import Video
from kinetrace.runtime.names import natural_key, readable
from kinetrace.studio.engine import Engine
from kinetrace.studio.library import MISSING
from kinetrace.studio.messages import Snapshot, job_key


def listed_videos(snapshot: Snapshot) -> list[Video]:
    """In natural order. One that has gone is listed for as long as it has marks."""
    contents = snapshot.contents
    shown = (video for video in contents.videos.values() if not video.missing or video.id in contents.marks)
    return sorted(shown, key=lambda video: (video.missing, natural_key(video.path)))


def state_of(engine: Engine, snapshot: Snapshot, video: Video) -> tuple[str, str | None]:
    """A word or two, and any problem in full."""
    analysed = snapshot.analysed.get(video.id)
    if video.missing:
        return "missing", MISSING
    if isinstance(known := engine.library.known(video), VideoError):
        return "unreadable", readable(str(known))
    if analysed is None:
        return "analysing" if video.id in engine.analysis.in_work else "to analyse", None
    if analysed.failure:
        return "not analysed", analysed.failure
    return ("damaged", " ".join(analysed.notes)) if analysed.notes else ("", None)


def video_list(engine: Engine, snapshot: Snapshot) -> list[dict[str, Any]]:
    return [
        {
            "id": video.id,
            "name": video.name if video.path != "." else readable(snapshot.contents.folder.name),
            "duration": video.duration,
            "subjects": snapshot.contents.subjects_of(video.id),
            "analysis": job_key(snapshot.contents, video),
            "status": status,
            "problem": problem,
        }
        for video in listed_videos(snapshot)
        for status, problem in [state_of(engine, snapshot, video)]
    ]


def work_status(engine: Engine, snapshot: Snapshot) -> dict[str, Any]:
    """`model` changes whenever any prediction may have."""
    outcome, problem = engine.outcome, engine.library.problem or engine.analysis.problem
    return {
        "analysed": sum(not snapshot.contents.videos[id_].missing for id_ in snapshot.analysed),
        "waiting": len(engine.analysis.waiting(snapshot)),
        "inWork": len(engine.analysis.in_work),
        "progress": engine.analysis.analyst.progress,
        "paused": engine.analysis.analyst.stopped,
        "problem": problem and readable(problem),
        "learning": engine.learning,
        "model": outcome.key,
        "advice": outcome.problem and readable(outcome.problem),
        "suggestions": engine.suggestions,
        "testing": engine.tester.progress,
    }
