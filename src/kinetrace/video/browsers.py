"""Which files every browser plays on kinetrace's own clock."""

from kinetrace.video.files import VideoFile, format_of, main_stream

CODECS = {
    **dict.fromkeys([".mp4", ".m4v", ".mov"], ("mov", {"h264"}, {"aac", "mp3", "mp3float"})),
    ".webm": ("matroska", {"vp8", "vp9"}, {"opus", "vorbis"}),
}
SAME_START_SECONDS = 0.03


def plays_in_browsers(file: VideoFile) -> bool:
    container_name, pictures, sounds = CODECS.get(file.path.suffix.lower(), ("", set(), set()))
    with file.open() as container:
        stream = main_stream(container, file.name)
        if not (format_of(container) == container_name and stream.codec_context.name in pictures):
            return False
        first = next(container.decode(stream), None)
        return (
            len(container.streams.video) == 1
            and all(sound.codec_context and sound.codec_context.name in sounds for sound in container.streams.audio)
            and bool(container.duration)
            and first is not None
            and first.format.name in ("yuv420p", "yuvj420p")
            and not first.interlaced_frame
            and abs(first.time or 0) < SAME_START_SECONDS
        )
