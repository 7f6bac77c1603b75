"""What every page of the product shares: one stylesheet, and templates that escape by default."""

from pathlib import Path

import jinja2
from markupsafe import Markup

from branchwork_resources.web.charts import number

BASE_CSS = Path(__file__).with_name("base.css")


def templates(folder: Path) -> jinja2.Environment:
    """Return a Jinja environment for the templates in `folder`, with escaping on.

    Templates get `base_css`, `inline(name)` for the text of a file beside them, and a `number` filter.
    """
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["base_css"] = Markup(BASE_CSS.read_text(encoding="utf-8"))
    environment.globals["inline"] = lambda name: Markup((folder / name).read_text(encoding="utf-8"))
    environment.filters["number"] = number
    return environment
