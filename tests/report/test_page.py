"""The page in a real Chromium."""

import os
import re
import shutil

import pytest
from msgspec.structs import replace
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from stoker.report.html.page import html_page
from stoker.report.html.trends import trends_page
from stoker.report.style import printable
from stoker.results.blame import FailedTest
from stoker.results.model import CommitOrigin
from stoker.results.trends import Trends
from stoker.schedule.events import Outcome
from tests.report.records import HOSTILE, failed_with, hostile_record, record_of, trends_with

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync --disable-dev-shm-usage"
)
COLOURS = """
const paint = document.createElement("canvas").getContext("2d");
const bytes = colour => { paint.fillStyle = colour; paint.fillRect(0, 0, 1, 1); return [...paint.getImageData(0, 0, 1, 1).data]; };
const behind = element => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour == "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
};
return [...document.querySelectorAll(arguments[0])].map(each => [getComputedStyle(each).color, behind(each)].map(bytes));
"""  # noqa: E501


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


@pytest.fixture
def show(browser, tmp_path):
    def show(record, width=1200, scheme="light"):
        page = trends_page(record, printable) if isinstance(record, Trends) else html_page(record, None, printable)
        (tmp_path / "page.html").write_bytes(page)
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        browser.get((tmp_path / "page.html").as_uri())
        return lambda selector: browser.find_elements(By.CSS_SELECTOR, selector)

    return show


@pytest.fixture
def pipeline(tmp_path):
    (tmp_path / "build.log").write_text("a.c:3:9: warning: unused variable 'n' [-Wunused-variable]\n" * 3)
    log = "configuring\nb.c:1:10: fatal error: zlib.h: No such file or directory\n"
    outcomes = {
        "fetch": Outcome("cached", seconds=0.1),
        "lint": Outcome("passed", seconds=3),
        "build": Outcome("passed", log=str(tmp_path / "build.log"), started=0.1, seconds=5.9),
        "test (a)": failed_with(tmp_path / "a.log", log, started=6),
        "test (b)": Outcome("cancelled", "test (a) failed", started=6, seconds=1),
        "ship": Outcome("skipped", "needs test (a), which failed", started=8),
    }
    return record_of(outcomes, {"build": ["fetch"], "test (a)": ["build"], "test (b)": ["build"], "ship": ["test (a)"]})


def test_it_shows_the_cause_the_graph_the_timeline_and_the_warnings(show, pipeline):
    find = show(pipeline)
    (headline,) = find(".failure h3")
    assert "zlib.h" in headline.text
    assert headline.rect["y"] < 400
    assert "fatal error: zlib.h" in find(".telling")[0].text
    assert "1 cancelled and 1 skipped: test (b), ship" in find(".failure")[0].text
    assert len(find("#graph svg a")) == 6
    bars = find(".critical a")
    assert [bar.get_attribute("textContent") for bar in bars] == ["fetch", "build", "test (a)"]
    assert bars[2].rect["width"] == pytest.approx(find(".chart")[0].rect["width"] * 2 / 8, abs=2)
    assert re.match(r"3\W+unused variable 'n'", find("#warnings summary")[0].text)


def test_hostile_text_stays_text(show, browser, tmp_path):
    find = show(hostile_record(tmp_path))
    assert len(find("script")) == 1
    assert browser.title != "run"
    assert find("img, link[href^=http], [src], [onerror], a:not([href^='#'])") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    for place in (
        "h1",
        ".failure h3",
        ".log code",
        ".test code",
        ".message",
        ".blame",
        "#logs summary",
        "#warnings summary",
        "tbody tr",
    ):
        assert "<script>document.title='run'</script>" in find(place)[0].text


def test_a_narrow_screen_needs_no_scrolling_sideways(show, browser, pipeline, tmp_path):
    for record in (pipeline, hostile_record(tmp_path, "w" * 500)):
        show(record, width=340)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 340


def luminance(colour):
    red, green, blue = ((c / 255 / 12.92 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4) for c in colour[:3])
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_enough_contrast(show, browser, pipeline, scheme):
    show(pipeline, scheme=scheme)
    for pair in browser.execute_script(COLOURS, "h1 em, h3, .badge, .note, small, nav a, .lane span, .log span"):
        dark, light = sorted(map(luminance, pair))
        assert light / dark >= 4.5
    ((_, page),) = browser.execute_script(COLOURS, "body")
    assert (luminance(page) < 0.1) == (scheme == "dark")


def test_the_keyboard_reaches_the_graph_and_opens_details(show, browser, pipeline):
    find = show(pipeline)

    def tab_to(element):
        for _ in range(40):
            webdriver.ActionChains(browser, duration=0).send_keys(Keys.TAB).perform()
            if browser.switch_to.active_element == element:
                return
        pytest.fail("the tab key does not get there")

    tab_to(find(".failure summary")[0])
    webdriver.ActionChains(browser).send_keys(Keys.ENTER).perform()
    assert "configuring" in find(".failure details")[0].text
    lines = find("#graph a.failed path")[0]
    assert lines.value_of_css_property("display") == "none"
    tab_to(find("#graph a.failed")[0])
    assert lines.value_of_css_property("display") == "inline"
    webdriver.ActionChains(browser).send_keys(Keys.ENTER).perform()
    assert "test (a)" in find("tr:target")[0].text


@pytest.mark.parametrize("outcomes", [{}, {"a": Outcome("cached")}, {"a": None}])
def test_a_run_without_work_has_a_page(show, outcomes):
    find = show(record_of(outcomes))
    assert len(find("tbody tr")) == len(outcomes)
    assert find("#timeline, #findings") == []


@pytest.fixture
def red_run(tmp_path):
    def job(name, *failures):
        (tmp_path / name).write_text(f"\nstart of {name}\n" + "noise\n" * 50 + f"<b>needle</b> in {name}\n")
        tests = {"project": name, "counts": {"passed": 3, "failed": len(failures)}}
        return Outcome("failed", "red", log=str(tmp_path / name), tests=tests, failures=failures, reason="a.c changed")

    old = FailedTest("test_old", "already-failing", "It fails on the base.", message="no locale")
    new = FailedTest("test_new", "this-change", "It passes on the base.", message="3 != 4")
    outcomes = {"build": Outcome("cached", saved=125), "gcc": job("gcc", old, new), "clang": job("clang", new)}
    return replace(record_of(outcomes), revision="0123456789ab", origin=CommitOrigin((), "fix", 0, "Count from one"))


def test_it_shows_the_commit_the_reasons_the_saving_and_each_failed_test_once(show, red_run):
    find = show(red_run)
    assert find("#commit")[0].text == "0123456789ab Count from one on fix"
    assert "2 min 05 s" in find("#saved")[0].text
    assert [each.text for each in find(".why")] == ["Why it ran: a.c changed."] * 2
    assert len(find(".failure")) == 1
    new, old = (each.text for each in find(".test"))
    assert re.match(r"(?s)broken by this change test_new\n3 != 4\nIt passes on the base.\ngcc.*clang", new)
    assert re.match(r"already failing test_old\nno locale", old)


def test_searching_narrows_the_page_and_leads_to_lines_of_logs(show, browser, red_run):
    find = show(red_run)
    webdriver.ActionChains(browser, duration=0).send_keys("/LOCALE").perform()
    assert [each.is_displayed() for each in find(".test")] == [False, True]
    find("#search")[0].send_keys(Keys.ESCAPE, "clang needle")
    assert [each.text for each in find("#hits div > *")] == ["clang:53", "<b>needle</b> in clang"]
    find("#hits button")[0].click()
    assert find("#logs mark")[0].text == "<b>needle</b> in clang"
    find("#search")[0].send_keys(Keys.ESCAPE)
    assert all(each.is_displayed() for each in find(".test, section"))
    find(".tasks .to-log")[0].click()
    assert "start of gcc" in find("#logs details")[0].text


def test_the_history_has_a_page(show, browser, tmp_path):
    find = show(trends_with(tmp_path / "db"))
    assert [each.text for each in find(".grid tbody tr:first-child > *")] == ["v11", "1 failed"]
    find(".grid summary")[0].click()
    assert find(".grid details code")[0].text == "breaks"
    assert re.match(r"(?s)flips.*33%", find("#flakiest .test")[0].text)
    assert re.match(r"(?s)slows.*v8.*100 ms → 900 ms", find("#slower .test")[0].text)
    assert find("#slowest .test")[0].text.startswith("steady")
    find("#search")[0].send_keys("slows")
    assert [each.get_attribute("id") for each in find("section:not([hidden])")] == ["slower", "slowest"]
    find = show(trends_with(tmp_path / "hostile", HOSTILE.replace("\udcff", "") + "w" * 200), width=340)
    assert (len(find("script")), find("img, [onerror]")) == (1, [])
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 340
