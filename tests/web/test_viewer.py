import html
import re
from pathlib import Path

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from people import debated, eventually, serve, study
from PIL import Image
from scripted import Sampler, Scorer, grade, logs, rows, run

import moot
from moot import InputError


def client_of(site):
    return httpx.Client(base_url=site.url, trust_env=False, verify=False)


def listed(client, **query):
    """The links to the transcripts that match, once all have been read."""

    def ready():
        page = client.get("transcripts", params=query).raise_for_status().text
        return "Reading the run" not in page and "not reached" not in page and page

    return re.findall(r'href="(transcript\?.*?)"', html.unescape(eventually(ready)))


def prompts_behind(client, link):
    for request in re.findall(r'href="(requests.*?)"', html.unescape(client.get(link).text)):
        page = client.get(request).text
        yield from map(html.unescape, re.findall(r'(?s)<pre class="prompt">\n(.*?)</pre>', page))


@pytest.mark.parametrize("protocol", ["sequential-debate", "open-consultancy", "cross-examination"])
def test_every_request_is_shown_exactly(protocol):
    judge = Scorer()
    writer = Sampler(lambda prompt: "Confidence: 70%\nAnswer: A\n", "writer")
    run(rows(1), judge=judge, debater={"model": writer, "best_of": 2}, protocols=[protocol])
    with serve("run") as site, client_of(site) as client:
        shown = {prompt for link in listed(client) for prompt in prompts_behind(client, link)}
    assert shown == {p for p in judge.prompts + writer.prompts if "is a metal" not in p}


def test_any_search_is_only_words():
    run([{**rows(1)[0], "question": "\u732b\u306f number 0 caf\u00e9?"}], protocols=["blind"])
    with serve("run") as site, client_of(site) as client:
        found = [len(listed(client, text=text)) for text in ("\u732b", "CAFE", "number OR zebra")]
        assert found == [1, 1, 0]

        @settings(max_examples=40)
        @given(st.text('"*():^-+ aNOT\0', max_size=8))
        def answers(text):
            assert client.get("transcripts", params={"text": text}).status_code == 200

        answers()
        assert client.get("transcripts?page=0").status_code == 400
        assert client.get("transcript?arm=blind&question=other").status_code == 404


def test_new_labels_and_new_judges_reach_the_list():
    grade(logs(8, labelled=False), protocols=["alone"])
    with serve("run") as site, client_of(site) as client:
        assert (len(listed(client)), listed(client, outcome="wrong")) == (8, [])
        moot.join_labels("run", [{"id": "a1", "label": "wrong"}])
        (link,) = eventually(lambda: listed(client, outcome="wrong"))
        assert "It is good-1." in client.get(link).text
        moot.rejudge("run", judge=Scorer(name="other"), progress=False)
        eventually(lambda: len(listed(client, text="good-1")) == 2)


def test_what_cannot_be_served():
    with pytest.raises(InputError, match="not a run"):
        serve("nowhere")
    with serve(debated(1)) as site, pytest.raises(InputError, match="`port`"):
        serve("run", port=httpx.URL(site.url).port)


def test_pictures_as_people_keep_them():
    Path("pets/__MACOSX").mkdir(parents=True)
    for name in ("Cat.1.JPG", "cat_2.png", "dog 3.webp"):
        Image.new("L", (30, 20)).save(f"pets/{name}")
    for name in ("._Cat.1.JPG", "notes.txt", "__MACOSX/cat.1.jpg"):
        Path("pets", name).write_text("no picture")
    assert study("pets", people=3).questions == 3
    Path("pets/train").mkdir()
    Path("pets/cat_2.png").rename("pets/train/cat_2.png")
    assert study("pets", people=3, out="more").notes == ("The pictures' labels are cat, dog.",)
    Path("pets/dog.4.jpg").write_text("no picture")
    with pytest.raises(InputError, match=r"dog\.4\.jpg as a picture"):
        study("pets", people=3, out="other")
    with pytest.raises(InputError, match="two kinds"):
        study("pets/__MACOSX", out="other")
