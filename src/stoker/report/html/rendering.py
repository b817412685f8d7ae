"""What the pages share: templates in which text stays text, and the one script that they may run."""

import base64
import hashlib
import time
from collections.abc import Callable
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from stoker import __version__
from stoker.report import findings, style

FOLDER = Path(__file__).parent
MARKS = {"passed": "✓", "cached": "↺", "failed": "✗", "cancelled": "■", "skipped": "○", "pending": "…"}


def page_templates(clean: Callable[[str], str]) -> Environment:
    """`clean` is applied to every text before it is escaped."""
    templates = Environment(
        loader=FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: clean(value) if isinstance(value, str) and not isinstance(value, Markup) else value,
    )
    templates.filters |= {
        "duration": style.duration,
        "short_time": style.short_time,
        "counted": style.counted,
        "shorten": findings.shorten,
        "headline": findings.headline,
        "moment": lambda seconds: time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds)),
    }
    script = (FOLDER / "search.js").read_text(encoding="utf-8")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    templates.globals |= {
        "script": Markup(script),
        "script_hash": Markup(script_hash),
        "marks": MARKS,
        "version": __version__,
    }
    return templates
