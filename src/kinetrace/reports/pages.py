"""Fills the pages' templates. Every value is escaped, so users' names stay text."""

import base64
from functools import partial
from pathlib import Path

import jinja2
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from kinetrace import __version__
from kinetrace.reports.palette import PALETTE
from kinetrace.runtime.files import atomic_write


def _percent(share: float | None, digits: int = 0) -> str:
    return "\N{EN DASH}" if share is None else f"{share:.{digits}%}"


def _scripts(environment: jinja2.Environment, loader: jinja2.BaseLoader, *folders: str) -> Markup:
    """The modules of some folders, of which the last has the `main.js`.

    A page opened as a file may import no other file, so an import map holds each module itself.
    """
    imports = {}
    for name in loader.list_templates():
        if name.endswith(".js") and name.partition("/")[0] in folders:
            source = f"{loader.get_source(environment, name)[0]}//# sourceURL={name}"
            imports[name] = f"data:text/javascript;base64,{base64.b64encode(source.encode()).decode()}"
    return Markup('<script type="importmap">{}</script>\n<script type="module">import "{}/main.js";</script>').format(
        htmlsafe_json_dumps({"imports": imports}), folders[-1]
    )


def render_page(template: str, package: str = "kinetrace.reports", **values: object) -> bytes:
    """The `template` of a `package`, which may build on the templates here."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader("kinetrace.reports")])
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["percent"] = _percent
    colours = ["#{:02x}{:02x}{:02x}".format(*colour) for colour in PALETTE]
    page = environment.get_template(template).render(
        version=__version__, colours=colours, scripts=partial(_scripts, environment, loader), **values
    )
    return page.encode(errors="backslashreplace")


def save_page(path: Path, template: str, **values: object) -> None:
    page = render_page(template, "kinetrace.reports", **values)
    with atomic_write(path) as file:
        file.write(page)
