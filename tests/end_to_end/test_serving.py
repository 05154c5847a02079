"""`csw-ner serve` in a process of its own: under load, and in Chromium."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect

import csw_ner

pytestmark = pytest.mark.end_to_end


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    names = tmp_path_factory.mktemp("names") / "names.tsv"
    names.write_text("القاهرة\tLOC\n<b>Acme\tORG\nZorvatex\tPROD\n", encoding="utf-8")
    command = [sys.executable, "-m", "csw_ner", "serve", "spanglish", "--port", "0", "--overlay", names, "--fuzzy"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stderr.readline())[0]
        finally:
            server.terminate()


def test_each_of_32_clients_gets_its_own_answers(address, train_set):
    texts = [f"{number} {' '.join(sentence.tokens)}" for number, sentence in enumerate(train_set * 3)]

    def ask(text):
        request = Request(f"{address}tag", json.dumps({"text": text}).encode(), {"Content-Type": "application/json"})
        with urlopen(request) as response:
            answer = json.load(response)
        return answer["text"], [(entity["start"], entity["end"], entity["label"]) for entity in answer["entities"]]

    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(ask, texts))
    results = csw_ner.load("spanglish").tag(texts)
    assert answers == [(result.text, [(e.start, e.end, e.label) for e in result.entities]) for result in results]


def test_a_port_that_is_taken_is_named(address, command):
    port = address.strip("/").rpartition(":")[2]
    assert f"port {port}" in command("serve", "spanglish", "--port", port, status=2).stderr


def test_the_page_shows_any_text_as_text_on_a_phone_and_asks_no_other_host(address, browser):
    page, asked = browser.new_page(viewport={"width": 340, "height": 640}), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(address)
    expect(page.locator("mark")).to_have_text(["Madrid", "Selena Gomez"])

    lines = ["😀😀 Vamos a Madrid", "أنا في القاهرة اليوم", "hola <b>Acme " + "ja" * 80]
    page.fill("textarea", "\n\n".join(lines))
    expect(page.locator("#tagged p").filter(has_text=re.compile("."))).to_have_text(lines)
    marked = page.locator("mark").all_text_contents()
    assert {"Madrid", "القاهرة", "<b>Acme"} <= set(marked)
    directions = page.eval_on_selector_all("#tagged p", "lines => lines.map(p => getComputedStyle(p).direction)")
    assert directions[::2] == ["ltr", "rtl", "ltr"]

    page.check("#explain")
    expect(page.locator("#words tr", has_text="Madrid")).to_contain_text(re.compile(r"B-LOC.*0\.\d\d"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.fill("textarea", "x" * 6000)
    expect(page.locator("#fault")).to_contain_text("past the limit")
    assert all(url.startswith(address) for url in asked)


def test_a_result_always_belongs_to_the_text_that_is_shown(address, browser):
    page = browser.new_page()
    page.goto(address)
    page.fill("textarea", "Vamos a Barcelona")
    page.goto(f"{address}health")
    page.go_back()
    expect(page.locator("#tagged")).to_have_text(page.input_value("textarea"))

    waiting = []
    page.route("**/tag", lambda route: waiting.append(route))
    with page.expect_request("**/tag"):
        page.fill("textarea", "otra cosa")
    expect(page.locator("#status")).to_have_text("Tagging…")
    expect(page.locator("#tagged")).to_have_text("")
    waiting[0].abort()
    expect(page.locator("#fault")).to_have_text("The server does not answer.")
    page.unroute("**/tag")
    page.click("#again")
    expect(page.locator("#tagged")).to_have_text("otra cosa")


def test_a_paste_of_several_lines_has_the_entities_that_tag_gives_each_line(address, browser, command):
    lines = ["hoy comí con Selena", "Miami is so hot right now", "vamos a ver a Messi", "Barcelona es linda"]
    results = map(json.loads, command("tag", "spanglish", stdin="\n".join(lines)).stdout.splitlines())
    names = [entity["text"] for result in results for entity in result["entities"]]
    assert {"Selena", "Miami"} <= set(names)
    page = browser.new_page()
    page.goto(address)
    page.fill("textarea", "\n".join(lines))
    expect(page.locator("mark")).to_have_text(names)
    expect(page.locator("#tagged p")).to_have_text(lines)


def test_the_page_explains_a_mistyped_name_and_shows_languages_and_directions(address, browser):
    page = browser.new_page(viewport={"width": 340, "height": 640})
    page.goto(address)
    page.fill("textarea", "quiero comprar some more Zorvatx\nweekend أنا في القاهرة اليوم")
    expect(page.locator("#listed")).to_contain_text("“zorvatex” is listed in names.tsv")
    expect(page.locator("#legend")).to_contain_text("probability")
    assert page.locator("#tagged p").evaluate_all("lines => lines.map(line => line.dir)") == ["ltr", "rtl"]
    assert page.locator("#tagged span").evaluate_all("all => all.map(w => w.title)")[:4] == ["es", "es", "en", "en"]
    assert page.locator("mark").evaluate_all("marks => marks.every(mark => mark.getClientRects().length === 1)")
