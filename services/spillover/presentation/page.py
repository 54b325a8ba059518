"""The shared look, and pages that hold everything they need.

A figure is a Plotly figure or its `{"data": ..., "layout": ...}`. The page gives it fonts, grid and background to suit
the reader's light or dark theme, and turns the colour `INK` into that of its text. Plotly reads tags in its strings,
so users' text must pass through `label`.
"""

import base64
import hashlib
import html
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

from spillover.presentation import wording

Figure = dict[str, Any]

INK = "var(--ink)"
TOXICITY = "#d6452c"
MUTED = "#8791a0"
PALETTE = ("#2f7ed8", "#9a5fd0", "#12998a", "#d98a0b", "#d1518f", "#6f9a1f", "#5b6ee1", "#a9744f")
"""For series other than toxicity. Each can be read on the light and on the dark background."""
HEAT = ((0, "#fdeec3"), (0.35, "#f9b35c"), (0.7, "#e2562f"), (1, "#99152b"))

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("spillover.presentation"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
)
_templates.filters.update({function.__name__: function for function in wording.FILTERS})
_json = msgspec.json.Encoder(enc_hook=lambda array: array.tolist())
_templates.policies.update({"json.dumps_function": lambda value: _json.encode(value).decode(), "json.dumps_kwargs": {}})


def render(template: str, **values: Any) -> Markup:
    """A file of templates/, filled in. Every value is escaped unless it is `Markup`."""
    return Markup(_templates.get_template(template).render(values))


def label(text: str, limit: int = 60) -> str:
    """Users' text for a Plotly label, name or hover: one short line that can be neither a tag nor a placeholder."""
    line = " ".join(text.split())
    # Related channels often differ only in their last characters.
    short = line if len(line) <= limit else wording.shorten(line, limit - 4) + line[-4:]
    return html.escape(short, quote=False).replace("%{", "&#37;{")


@cache
def asset(name: str) -> str:
    """A file of static/, or `plotly.js` from Plotly's Python package."""
    if name == "plotly.js":
        return files("plotly").joinpath("package_data", "plotly.min.js").read_text("utf-8")
    return files("spillover.presentation").joinpath("static", name).read_text("utf-8")


@cache
def fingerprint(name: str) -> str:
    """Changes with the asset."""
    return hashlib.sha256(asset(name).encode()).hexdigest()[:12]


def chart(figure: Any, name: str, description: str) -> Markup:
    """A figure's place in a page. `name` is unique there, and `description` is for those who cannot see it."""
    if not isinstance(figure, dict):
        figure = figure.to_plotly_json()
        figure["layout"].pop("template", None)
    return render("chart.html", figure=figure, name=name, description=description)


def section(title: str, *parts: str) -> Markup:
    """A titled card. A plain string becomes a paragraph; `Markup`, such as a chart or a table, goes in as it is."""
    body = (part if isinstance(part, Markup) else Markup("<p>{}</p>").format(part) for part in parts)
    return Markup('<section class="card"><h2>{}</h2>{}</section>').format(title, Markup().join(body))


def table(title: str, columns: Iterable[str], rows: Iterable[Iterable[Any]]) -> Markup:
    """Rows of text and numbers, with a dash for `None`."""
    return render("table.html", title=title, columns=list(columns), rows=[list(row) for row in rows])


def policy(scripts: str, connect: str = "'none'") -> str:
    """A Content-Security-Policy under which the browser fetches nothing and runs only these scripts."""
    return (
        f"default-src 'none'; script-src {scripts}; connect-src {connect}; style-src 'unsafe-inline'; "
        f"img-src data: blob:; base-uri 'none'; form-action {connect}"
    )


def standalone(
    title: str, *body: str, subtitle: str = "", simulated: bool = False, contents: Iterable[tuple[str, str]] = ()
) -> str:
    """A whole page that opens offline. `contents` links to its parts, as (id, title)."""
    scripts = [asset("plotly.js"), asset("page.js")]
    hashes = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
    page = render(
        "standalone.html",
        title=title,
        subtitle=subtitle,
        simulated=simulated,
        contents=list(contents),
        body=Markup().join(body),
        style=Markup(asset("page.css")),
        scripts=map(Markup, scripts),
        policy=policy(" ".join(f"'sha256-{digest}'" for digest in hashes)),
    )
    return str(page)
