"""Fills the pages' templates. Every value is escaped, so users' names stay text."""

from pathlib import Path

import jinja2

from kinetrace import __version__
from kinetrace.reports.drawing import PALETTE
from kinetrace.runtime.files import atomic_write


def _percent(share: float | None, digits: int = 0) -> str:
    return "\N{EN DASH}" if share is None else f"{share:.{digits}%}"


def save_page(path: Path, template: str, **values: object) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kinetrace.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["percent"] = _percent
    colours = ["#{:02x}{:02x}{:02x}".format(*colour) for colour in PALETTE]
    page = environment.get_template(template).render(version=__version__, colours=colours, **values)
    with atomic_write(path) as file:
        file.write(page.encode(errors="backslashreplace"))
