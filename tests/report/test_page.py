"""The report as a reader gets it: from a local file, in Chromium."""

import hashlib
import os
import shutil
from dataclasses import dataclass, replace

import pytest
from playwright.sync_api import sync_playwright

import gwsift
from gwsift.jobs.findings import Findings, Verdict
from gwsift.jobs.review import Review
from gwsift.report.index import Entry, write_index
from gwsift.report.page import write_report
from gwsift.report.summary import MAX_PICTURES, summarise

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
MARKUP = '</td></title><img src=x onerror="window.ran=1"><script>window.ran=1</script>$\\x{$&amp;'


@dataclass
class Settings:
    signals: tuple = ()
    model: object = None
    asd: object = None


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs a browser: no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a report, and fails if it raises an error or asks for anything but itself."""
    faults = []

    def open_page(path, **options):
        page = browser.new_page(offline=True, **options)
        page.on("pageerror", faults.append)
        page.on("request", lambda asked: asked.url == path.as_uri() or faults.append(asked.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    assert faults == []


@pytest.fixture(scope="module")
def small(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    (folder / "input.txt").write_text("strain")
    settings = Settings((1260000012.25,), asd={"L1": run.findings.spectrum()})
    arguments = {"L1": run.source}, {"L1": run.findings}, settings, [folder / "input.txt"]
    write_report(folder / "report.html", *arguments)
    return folder / "report.html"


class Counted:
    """A source that says it is a day long, and counts the samples read from it."""

    def __init__(self, source):
        self.source, self.samples_read = source, 0
        self.name, self.sample_rate, self.t0 = source.name, source.sample_rate, source.t0
        self.size = 86400 * source.sample_rate

    def read(self, start, stop):
        self.samples_read += stop - start
        return self.source.read(0, stop - start)


@pytest.fixture(scope="module")
def large(run, make_row, tmp_path_factory):
    source, path = Counted(run.source), tmp_path_factory.mktemp("large") / "report.html"
    rows = [make_row(20 + 17 * n, Verdict.SUBTRACTED, 8 + n % 997) for n in range(5000)]
    rows[4321] = make_row(20 + 17 * 4321, Verdict.PARTIAL, 7.5, label="Tomte")
    stretch = run.findings.stretches[0]._replace(end=source.t0 + 86398)
    write_report(path, {"L1": source}, {"L1": Findings(rows, [stretch])})
    return path, source


def column(page, index):
    return page.locator(f"#transients td:nth-child({index}):visible").all_inner_texts()


def test_the_first_screen_says_what_needs_a_look_and_what_was_not_searched(visit, small):
    page = visit(small, viewport={"width": 1200, "height": 800})
    assert page.inner_text("#headline") == (
        "2 of 4 transients need a look: 1 only partly subtracted, 1 flagged and left in the data."
    )
    assert page.inner_text("#detectors td:nth-child(6)") == "8\xa0s"
    assert "5\xa0s from\xa01260000028.50" in page.inner_text("#unsearched")
    assert page.locator("#unsearched").bounding_box()["y"] < 800


def test_each_transient_has_its_picture_verdict_and_reason(visit, small):
    page = visit(small)
    verdicts = ["partial", "flagged", "kept", "subtracted"]
    assert page.locator("article .badge").all_inner_texts() == verdicts
    reasons = page.locator("article .reason").all_text_contents()
    assert reasons == [f"the reason why it was {verdict}" for verdict in verdicts]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [1200] * 6
    page.click("#transients tr.kept a")
    assert "L1 1260000012.000" in page.inner_text("article:target h3")


def test_the_run_can_be_repeated_from_the_page(visit, small):
    page = visit(small)
    assert hashlib.sha256(b"strain").hexdigest() in page.inner_text("#inputs")
    assert f"gwsift\t{gwsift.__version__}" in page.inner_text("#versions")
    settings = page.locator("#settings td").all_inner_texts()
    assert settings == ["1260000012.25", "default", "L1: a spectrum from 10 to 1024 Hz"]


def test_the_page_fits_a_phone(visit, small):
    page = visit(small, viewport={"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_names_stay_text(visit, run, tmp_path):
    row = replace(run.findings.transients[0], detector=MARKUP, label=MARKUP, reason=MARKUP)
    file = tmp_path / (MARKUP.replace("/", "") + os.fsdecode(b"\xff"))
    file.touch()
    write_report(
        tmp_path / "report.html",
        {MARKUP: replace(run.source, name=MARKUP)},
        {MARKUP: replace(run.findings, transients=[row])},
        Settings(model=MARKUP),
        [file],
        note=MARKUP,
    )
    page = visit(tmp_path / "report.html")
    assert page.evaluate("window.ran") is None
    for place in "#note", "#detectors", "article h3", "article .reason", "#transients", "#settings":
        assert MARKUP in page.text_content(place)
    assert MARKUP in page.title()
    assert MARKUP.replace("/", "") in page.text_content("#inputs")


def test_a_detector_that_was_not_searched_is_not_called_quiet(visit, run, tmp_path):
    findings = {"H1": Findings(), "L1": replace(run.findings, transients=[])}
    write_report(tmp_path / "report.html", dict.fromkeys(findings, run.source), findings)
    page = visit(tmp_path / "report.html")
    assert "No transient was found in the time searched" in page.inner_text("#headline")
    assert page.locator("#detectors td:nth-child(6)").all_inner_texts() == ["40\xa0s", "8\xa0s"]


def test_thousands_of_transients_take_little_room_and_little_reading(large):
    path, source = large
    assert path.stat().st_size < 3e6
    assert source.samples_read < 200 * source.sample_rate


def test_any_of_thousands_can_be_found(visit, large):
    page = visit(large[0])
    assert page.locator("article").count() == MAX_PICTURES
    assert page.get_attribute("article", "id") == "t4322"
    assert page.inner_text("#shown") == "showing 200 of 5000"
    page.click("#more")
    assert len(column(page, 1)) == 800
    page.fill("#search", "tomte")
    assert column(page, 1) == ["4322"]
    page.fill("#search", "")
    for extreme in "7.5", "1004.0":
        page.click("text=SNR before")
        assert column(page, 6)[0] == extreme
    page.select_option("#verdict", "partial")
    assert column(page, 1) == ["4322"]


def test_every_row_shows_without_scripts(visit, large):
    page = visit(large[0], java_script_enabled=False)
    assert page.locator("#transients tbody tr:visible").count() == 5000


def test_the_index_leads_to_each_stretch_and_back(run, visit, tmp_path):
    busy = summarise("L1", run.source, run.findings)
    quiet = busy._replace(start=busy.start + 1000, end=busy.end + 1000, transients=[])
    review = Review("L1", busy.start + 12, True, [MARKUP])
    entries = [Entry("first.html", [busy], [review]), Entry("", [quiet], [])]
    write_index(tmp_path / "index.html", entries, [MARKUP], ["transients.csv"], MARKUP)
    arguments = {"L1": run.source}, {"L1": run.findings}
    write_report(tmp_path / "first.html", *arguments, index="index.html")
    page = visit(tmp_path / "index.html")
    assert page.evaluate("window.ran") is None and page.inner_text("body").count(MARKUP) == 3
    assert "2 of 4 transients need a look" in page.inner_text("#headline")
    rows = page.locator("#stretches tbody tr")
    assert rows.count() == 2
    page.select_option("#verdict", "partial")
    assert [text.strip() for text in rows.locator("td").all_inner_texts()] == [
        "1260000000", "2019-12-10 07:59:42", "L1", "40.0", "8.0", "9.2",
        "1", "1", "0", "1", "1", "28.0",
    ]  # fmt: skip
    link = page.locator("#stretches a").get_attribute("href")
    assert visit(tmp_path / link).get_by_text("All stretches").get_attribute("href") == "index.html"
