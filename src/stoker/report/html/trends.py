"""The page of `stoker tests report`."""

from collections.abc import Callable, Sequence

from stoker.report.html.rendering import page_templates
from stoker.results.rates import percent
from stoker.results.trends import SLOWER_SECONDS, Trends

WIDTH, HEIGHT = 120, 22  # of the chart of a test's times


def trends_page(trends: Trends, clean: Callable[[str], str]) -> bytes:
    templates = page_templates(clean)
    templates.filters |= {"percent": percent, "points": _points}
    return templates.get_template("trends.html").render(trends=trends, chart=(WIDTH, HEIGHT)).encode()


def _points(times: Sequence[float]) -> str:
    """The scale starts at zero, so that noise looks small."""
    top, gaps = max(*times, SLOWER_SECONDS), max(len(times) - 1, 1)
    return " ".join(
        f"{WIDTH * n / gaps:.1f},{HEIGHT - 1 - (HEIGHT - 2) * each / top:.1f}" for n, each in enumerate(times)
    )
