"""The HTML outputs in a real browser."""

import re
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from csw_ner import Entity, TaggedText, load_recipe
from csw_ner.reports.tagged import TaggedRow, as_html
from csw_ner.search import Search, Trial
from csw_ner.search.report import Report

pytestmark = pytest.mark.end_to_end
MARKUP = """<img src=x onerror="document.title='ran'">&amp;</td></p>"""


@pytest.fixture(scope="module")
def page(browser):
    return browser.new_page(offline=True)


def tagged(text, *names):
    entities = [Entity(text.index(name), text.index(name) + len(name), name, '"><img>', 0.5) for name in names]
    return TaggedText(text, entities, (), ())


def test_tagged_text_stays_text_and_runs_in_its_own_direction(page):
    results = [tagged(f"{MARKUP}  Ana", MARKUP), tagged("فاصله Lima تا Quito", "Lima", "Quito")]
    results.append(tagged("from تهران مشهد today", "تهران", "مشهد"))
    page.set_content("".join(as_html(TaggedRow("here", result, {}) for result in results)))
    assert page.locator("p").all_inner_texts() == [result.text for result in results]
    assert (page.title(), page.locator("img").count()) == ("Entities", 0)
    _, lima, quito, tehran, mashhad = (mark.bounding_box()["x"] for mark in page.locator("mark").all())
    assert quito < lima
    assert tehran < mashhad


def test_the_error_report_counts_and_filters(page, command, file_of, tmp_path):
    gold = file_of(f"Ana\tB-PER\n\n{MARKUP}\tO\nLima\tB-LOC\n\nEva\tB-PER\nPaz\tI-PER\n", "gold")
    predicted, train = file_of("B-PER\n\nO\nB-PER\n\nB-PER\nO\n"), file_of("ana\tB-PER\n", "train")
    command("score", gold, predicted, "--html", tmp_path / "report.html", "--train", train)
    page.set_content((tmp_path / "report.html").read_text())

    def cells(rows):
        return [row.locator("th, td").all_inner_texts() for row in page.locator(rows).all()]

    assert cells("#confusion tbody tr") == [["LOC", "", "1", ""], ["PER", "", "2", ""], ["none", "", "", ""]]
    assert cells("#kinds tr")[:3] == [["correct", "1"], ["type", "1"], ["boundary", "1"]]
    assert [row[3:] for row in cells("#seen tbody tr")] == [["100.00", "1"], ["0.00", "2"]]
    page.select_option("select", "type")
    assert cells("#sentences tbody tr:visible") == [["2", f"{MARKUP} Lima", f"{MARKUP} Lima", "type"]]


def test_the_search_report_sorts_by_number(page, tmp_path):
    trials = [Trial(number, {"members.filters": size}, "ok", 0.1 * number) for number, size in enumerate([9, 100, 32])]
    Report(tmp_path).write(Search(load_recipe("small"), None, [*trials, Trial(3, {}, "failed", reason=MARKUP)]))
    page.set_content((tmp_path / "report.html").read_text())
    assert page.locator("img").evaluate("image => image.naturalWidth") > 0
    for expected in ("1203", "0213"):
        page.get_by_role("button", name="filters").click()
        assert "".join(page.locator("#trials td:first-child").all_inner_texts()) == expected


def test_each_row_can_be_traced_with_its_ids_errors_and_direction(page, command, file_of, tmp_path):
    rows = file_of("id,text\nr7,Lima\nr8,hola, Ana\nr9,@ana Lima ذهبت إلى المدينة\n", "rows.csv")
    names = file_of("name,type,id\nLima,LOC,Q2868\n", "names.csv")
    command("tag", "lookup", rows, "--gazetteer", names, "--explain", "--on-error", "keep", "--out", tmp_path / "x.htm")
    page.set_content((tmp_path / "x.htm").read_text())
    first, bad, arabic = page.locator("article").all()
    assert all(part in first.inner_text() for part in ("line 2", "r7", "B-LOC"))
    assert "Q2868" in first.locator("mark").evaluate("mark => getComputedStyle(mark, '::after').content")
    assert "r8,hola, Ana" in bad.inner_text() and "found 3" in bad.inner_text()
    assert arabic.locator("p").evaluate("text => getComputedStyle(text).direction") == "rtl"


def test_the_page_of_mistakes_fits_a_phone(browser, command, sample, tmp_path):
    command("score", sample / "dev.conll", "--model", "spanglish", "--html", tmp_path / "report.html")
    phone = browser.new_page(viewport={"width": 390, "height": 800}, offline=True)
    phone.set_content((tmp_path / "report.html").read_text())
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390
    phone.select_option("select", "type")
    assert 0 < phone.locator("#sentences tbody tr:visible").count() < phone.locator("#sentences tbody tr").count()


def test_the_filter_of_mistakes_agrees_with_its_rows_after_back(browser, command, sample, tmp_path):
    command("score", sample / "dev.conll", "--model", "spanglish", "--html", tmp_path / "report.html")
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    page.select_option("select", "missed")
    page.goto("about:blank")
    page.go_back()
    rows = page.locator("#sentences tbody tr:visible")
    expect(page.locator("#count")).to_have_text(re.compile(rf"^{rows.count()}\b"))
    assert all(page.input_value("select") in text for text in rows.all_inner_texts())


def test_the_page_of_differences_has_the_gold_beside_both_sides(browser, command, file_of, tmp_path):
    gold, first = file_of(f"{MARKUP}\tO\nLima\tB-LOC\n", "gold"), file_of("O\nB-PER\n", "a" * 200)
    command("diff", first, file_of("O\nO\n"), "--corpus", gold, "--html", tmp_path / "diff.html", status=1)
    phone = browser.new_page(viewport={"width": 390, "height": 800}, offline=True)
    phone.set_content((tmp_path / "diff.html").read_text())
    assert phone.locator("#sentences td").all_inner_texts() == ["1", *[f"{MARKUP} Lima"] * 3, "neither is right"]
    assert phone.locator("mark").evaluate_all("marks => marks.map(mark => mark.dataset.label)") == ["LOC", "PER"]
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390


def test_languages_and_explanations_are_readable_on_a_phone(browser, command, tmp_path):
    text = "Vamos con Selena Gomez this weekend porque tengo muchas ganas de verla"
    phone = browser.new_page(viewport={"width": 390, "height": 800}, offline=True)
    phone.set_content(command("tag", "spanglish", "--languages", "--explain", "--format", "html", stdin=text).stdout)
    assert phone.locator("p").inner_text() == text
    colours = phone.locator("p [data-language]").evaluate_all(
        "all => all.map(w => getComputedStyle(w).textDecorationColor)"
    )
    assert colours[0] == colours[1] and len({colours[0], colours[2], colours[4]}) == 3
    assert phone.get_by_text("matches").bounding_box()["height"] < 40
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_search_report_fits_a_phone(browser, tmp_path):
    trials = [Trial(n, {"members.filters": n, "members.output_dropout": n / 9}, "ok", 0.1 * n) for n in range(1, 6)]
    Report(tmp_path).write(Search(load_recipe("small"), None, trials))
    phone = browser.new_page(viewport={"width": 390, "height": 800}, offline=True)
    phone.set_content((tmp_path / "report.html").read_text())
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_manual_finds_an_option_and_shows_plain_bars(browser, tmp_path):
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", tmp_path], cwd=root, check=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}/docs/fine-tuning/")
        expect(page.get_by_text("--rename 'MISC=PROD|TITLE|O'")).to_be_visible()
        page.get_by_role("textbox", name="Search").press_sequentially("--fuzzy", delay=50)
        expect(page.locator(".md-search-result__list")).to_contain_text("Lists of names", timeout=30_000)
        server.shutdown()
