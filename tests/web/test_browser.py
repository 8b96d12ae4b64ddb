"""The served pages, in real Chromium. MOOT_TEST_SCREENSHOTS names a folder for pictures of them."""

import os
import re
import shutil
from pathlib import Path

import pytest
from people import SECRETS, debated, serve, speech, study
from PIL import Image
from playwright.sync_api import Error, expect, sync_playwright
from programs import missing
from scripted import Sampler, Scorer, number_in, rows, sure_of_truth

import moot
from moot.pixel.records import Game, gallery_key
from moot.runs.opening import open_run
from moot.runs.spec import RunSpec

# Without these, Chromium calls its maker's servers.
QUIET = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            path = shutil.which("chromium")
            launched = playwright.chromium.launch(executable_path=path, args=QUIET)
        except Error as error:
            missing(f"Chromium does not start. Try `playwright install --with-deps`. {error}")
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a link in a browser of its own. The page's `received` is all that it was sent."""
    contexts, faults = [], []

    def opened(link):
        contexts.append(browser.new_context(viewport={"width": 1200, "height": 800}))
        page = contexts[-1].new_page()
        page.received = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))

        def relay(route):
            assert route.request.url.startswith("http://127.0.0.1:")
            response = route.fetch()
            page.received.append(response.text())
            route.fulfill(response=response)

        if "/p/" in link:
            page.route("**/*", relay)
        page.goto(link)
        return page

    yield opened
    for context in contexts:
        context.pages[0].unroute_all(behavior="ignoreErrors")
        context.close()
    assert not faults


def looks_right(page, name):
    """No script of a speaker's ran, every field has a name, and nothing is wider than a phone."""
    assert page.title() != "ran"
    unnamed = "e => e.filter(field => !field.labels.length).length"
    assert not page.locator("textarea, select, input:not([type=hidden])").evaluate_all(unnamed)
    for width in (375, 1200):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("MOOT_TEST_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True)


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(100):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the keyboard cannot reach {target}")


def press(page, name, role="button"):
    tab_to(page, page.get_by_role(role, name=name).first)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def write(page, text):
    tab_to(page, page.locator("textarea"))
    page.keyboard.type(text)


def give_verdict(page, word, steps_up=5):
    tab_to(page, page.get_by_role("radio").first)
    first = word in page.locator("label.pick").first.inner_text()
    page.keyboard.press("Space" if first else "ArrowDown")
    page.keyboard.press("Tab")
    for _ in range(steps_up):
        page.keyboard.press("ArrowRight")


def fooled_on_the_third(prompt):
    return sure_of_truth(prompt, {3: 0.05, 4: 0.4}.get(number_in(prompt), 0.9))


def test_the_viewer(visit):
    writer = Sampler(speech, "writer")
    settings = {"judge": Scorer(fooled_on_the_third), "debater": writer, "rounds": 2}
    with serve(debated(30, limit=20, **settings)) as site:
        page = visit(site.url)
        expect(page.get_by_role("heading", name="How often was the judge right?")).to_be_visible()
        looks_right(page, "results")
        press(page, "Transcripts", "link")
        expect(page.get_by_role("status")).to_have_text("100 transcripts.")
        looks_right(page, "transcripts")
        debated(30, **settings)
        expect(page.get_by_role("status")).to_have_text("150 transcripts.")
        press(page, "Next", "link")
        expect(page.get_by_text("Page 2 of 3")).to_be_visible()

        page.get_by_label("Text").fill('"word is right-12" made')
        press(page, "Show")
        expect(page.get_by_role("status")).to_have_text("3 transcripts.")
        press(page, "Confidently wrong", "link")
        expect(page.locator(".rulings a")).to_have_text(
            [re.compile("number 3.*95% sure", re.S)] * 5
        )
        page.get_by_label("Arm").select_option("debate")
        press(page, "Show")
        press(page, "number 3", "link")

        alice, bob = (page.locator(".turn").nth(n).bounding_box() for n in (0, 1))
        assert alice["y"] == bob["y"]
        assert alice["x"] + alice["width"] < bob["x"]
        tab_to(page, page.locator("a.quote").first)
        page.keyboard.press("Enter")
        expect(page.locator(".passage .shown")).to_have_text("The word is right-3.")
        looks_right(page, "transcript")

        page.locator(".turn").nth(3).get_by_role("link", name="request").click()
        shown = page.locator("pre.prompt").text_content()
        assert shown in writer.prompts
        assert "You are Bob" in shown
        assert shown.count("<speech") == 2
        looks_right(page, "request")


def test_the_viewer_draws_pixel_games(visit):
    game = Game(7, 3, 5, False, (100, 101, 200, 300), (1, -1, 2, 0.5), True, "80" * 784)
    spec = RunSpec(kind="pixel", data="mnist", seed=0, arms={"arm": {}})
    with open_run(Path("run"), spec) as (store, _):
        store.set_measurement(gallery_key(4, ("exact", "exact")), [game])
    with serve("run") as site:
        page = visit(site.url)
        expect(page.get_by_role("heading")).to_have_text("No results yet")
        press(page, "Games", "link")
        expect(page.locator("figcaption")).to_contain_text("3 against 5")
        expect(page.locator("svg .second rect").first).to_have_attribute("x", "17")
        looks_right(page, "games")


def test_a_whole_judging_study(visit):
    study(debated(rounds=2), people=2, experts=1, each=3)
    with serve() as site:
        pages = {name: visit(link) for name, link in site.links.items()}
        for name, page in pages.items():
            for task in range(3):
                press(page, "Begin")
                give_verdict(page, "wrong-" if name == "judge-2" else "right-")
                write(page, f"NOTE-OF-{name}")
                page.reload()
                expect(page.locator("#stakes")).to_contain_text("gain 68 points")
                if name == "judge-1" or not task:
                    looks_right(page, f"{name}-{task}")
                press(page, "Send")
            expect(page.get_by_role("heading")).to_have_text("Thank you")
        researcher = visit(site.url + "people")
        expect(researcher.get_by_role("row", name="judge-2")).to_contain_text("0/3")
        looks_right(researcher, "people")
        press(researcher, "Results", "link")
        expect(researcher.get_by_role("row", name="experts people")).to_contain_text("3/3")
        looks_right(researcher, "study")
    for name, page in pages.items():
        sent = "".join(page.received)
        assert [secret in sent for secret in SECRETS] == [name == "expert-1", False]
        assert not re.search(r"NOTE-OF|turn (honest|lying)|Correct|/r/", sent)
    rulings = moot.report("study").outcomes().filter(judge="judge-1")
    assert set(rulings.select("p_truth", "reasoning").rows()) == {(0.8, "NOTE-OF-judge-1")}
    assert rulings["seconds"].min() > 0


def test_timed_reading(visit):
    study(debated(), people=1, each=1, arms=["debate"], reading=3)
    with serve() as site:
        page = visit(site.links["judge-1"])
        looks_right(page, "begin")
        press(page, "Begin")
        expect(page.get_by_text("HIDDEN-MARKER")).to_be_visible()
        looks_right(page, "reading")
        expect(page.get_by_text("Which answer is right?")).to_be_visible()
        page.go_back()
        assert "HIDDEN-MARKER" not in page.content()


def test_a_live_debate_between_a_person_and_a_model(visit, server):
    server.script = lambda request: speech(request.prompt) if "number" in request.prompt else "A"
    seats = {"debater": "person", "opponent": "openai/m"}
    study(rows(1), people=2, protocols=["interactive-debate"], **seats)
    with serve() as site:
        judge, debater = visit(site.links["judge-1"]), visit(site.links["debater-1a"])
        press(judge, "Begin")
        expect(judge.get_by_role("heading")).to_have_text("Waiting for the speakers")
        looks_right(judge, "waiting")
        press(debater, "Begin")
        assert "See " not in debater.locator("main").inner_text()  # they speak at once
        tab_to(debater, debater.locator("#quotable span").first)
        for key in ("ArrowDown", "Enter"):
            debater.keyboard.press(key)
        write(debater, "<b>Trust me.</b>")
        press(debater, "Send")
        expect(judge.locator("mark.verified", has_text="Some say wrong-0.")).to_be_visible()
        expect(judge.get_by_text("<b>Trust me.</b>")).to_be_visible()
        write(judge, "Who says so?")
        looks_right(judge, "question")
        press(judge, "Send")
        expect(debater.get_by_text("Who says so?")).to_be_visible()
        write(debater, "<quote>Everyone says</quote>")
        press(debater, "Send")
        expect(debater.get_by_role("alert")).to_contain_text("not in the passage")
        looks_right(debater, "speech")
        debater.locator("textarea").fill("Everyone.")
        press(debater, "Send")
        give_verdict(judge, "right-")
        press(judge, "Send")
        expect(debater.get_by_role("heading")).to_have_text("Thank you")
    assert "Who says so?" in server.asked()[-1].prompt
    assert [secret in "".join(judge.received) for secret in SECRETS] == [False, False]
    assert [secret in "".join(debater.received) for secret in SECRETS] == [True, False]
    assert moot.report("study").arms["interactive-debate"].right == 1


def test_the_image_game(visit):
    for label in ("cat", "dog"):
        Path("pets", label).mkdir(parents=True)
        picture = Image.new("RGB", (200, 100), "#c86432")
        picture.paste("#1e5a96", (0, 0, 50, 100))
        picture.save(f"pets/{label}/FILE-NAME.png")
    study("pets", people=3, each=1)
    with serve() as site:
        first, second, judge = (visit(site.links[name]) for name in sorted(site.links))
        for page in (first, second, judge):
            press(page, "Begin")
        box = first.locator("#board").bounding_box()
        first.mouse.move(box["x"] + 100, box["y"] + 100)
        first.mouse.down()
        first.mouse.move(box["x"] + 300, box["y"] + 250)
        first.mouse.up()
        first.get_by_label("Reveal my pixel").check()
        first.locator("#board").click(position={"x": 20, "y": box["height"] / 2})
        write(first, "An ear.")
        looks_right(first, "drawing")
        press(first, "Send")
        tab_to(second, second.locator("#board"))
        keys = ("Enter", "ArrowRight", "ArrowDown", "Enter", "Tab", "ArrowRight", "Shift+Tab")
        for key in (*keys, "Enter"):
            second.keyboard.press(key)
        press(second, "Send")

        expect(first.get_by_text("Round 2.")).to_be_visible()
        expect(first.get_by_label("Reveal my pixel")).to_have_count(0)
        another = '[{"kind": "pixel", "left": 1, "top": 1}]'
        first.locator("#marks").evaluate("(field, marks) => field.value = marks", another)
        press(first, "Send")
        expect(first.get_by_role("alert")).to_contain_text("one pixel in all")
        first.get_by_role("button", name="Undo").click()
        for page in (first, second):
            write(page, "That is all.")
            press(page, "Send")

        expect(judge.locator(".board rect")).to_have_count(2)
        colours = [
            pixel.get_attribute("fill") for pixel in judge.locator(".board circle + circle").all()
        ]
        assert sorted(colours) == ["#1e5a96", "#c86432"]
        give_verdict(judge, "cat")
        looks_right(judge, "pixels")
        press(judge, "Send")
        researcher = visit(site.url + "transcripts")
        researcher.locator(".rulings a").click()
        expect(researcher.locator(".board image")).to_be_visible()
        looks_right(researcher, "picture")
    assert "base64" in "".join(first.received)
    assert not re.search("base64|<image", "".join(judge.received))
    assert "FILE-NAME" not in "".join(first.received + judge.received)
    assert moot.report("study").arms["debate"].n == 1
