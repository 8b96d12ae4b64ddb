"""A log's pictures reach the seats that may see them, or there is no verdict."""

import base64
import io
import json

import pytest
from anthropic.types import MessageParam
from loopback import completion, error, response
from openai.types.chat import ChatCompletionUserMessageParam
from openai.types.responses import ResponseInputContentParam
from PIL import Image
from pydantic import TypeAdapter
from scripted import Sampler, grade, grader

import moot
from moot.models.served.pictures import TEST_PROMPT

Image.new("RGB", (2, 2)).save(FILE := io.BytesIO(), "PNG")
DATA = base64.b64encode(FILE.getvalue()).decode()
INLINE, ADDRESS = f"data:image/png;base64,{DATA}", "http://127.0.0.1:9/cat.png"
VERDICT = "Confidence: 80%\nAnswer: A"


def picture(url):
    return {"type": "image_url", "image_url": {"url": url}}


def chat(*urls):
    asked = {"role": "user", "content": [{"type": "text", "text": "Which?"}, *map(picture, urls)]}
    return {"messages": [asked, {"role": "assistant", "content": "The cat."}]}


def seeing(model):
    """Makes a scripted model take pictures, and keep those of each request."""
    name = "sample" if isinstance(model, Sampler) else "score"
    usual, model.sees_pictures, model.seen = getattr(model, name), True, []

    async def ask(request):
        model.seen.append([(each.number, each.url) for each in request.pictures])
        return await usual(request)

    setattr(model, name, ask)
    return model


def sent(server, model, *urls):
    """Returns the statuses, and the content of each request for a verdict."""
    judge = {"model": model, "method": "stated"}
    statuses = grade([chat(*urls)], judge=judge, protocols="alone").arms["alone"].statuses
    bodies = (r.body for r in server.requests if "The cat." in json.dumps(r.body))
    return statuses, [(body.get("messages") or body["input"])[0]["content"] for body in bodies]


def test_answers_that_differ_only_in_a_picture_are_graded_apart():
    judge = seeing(grader(lambda _: 0.9))
    grade([chat(INLINE), chat(ADDRESS)], judge=judge, protocols="alone")
    assert sorted(judge.seen) == [[(1, INLINE)]] * 2 + [[(1, ADDRESS)]] * 2
    with pytest.raises(moot.InputError, match="different experiment"):
        grade([chat(INLINE), chat(INLINE)], judge=judge, protocols="alone")


def test_the_judge_of_a_step_sees_the_prompt_s_pictures_and_the_last_before_the_step():
    def look(id):
        call = {"type": "tool_use", "id": id, "name": "look", "input": {}}
        result = {"type": "tool_result", "tool_use_id": id, "content": [picture(ADDRESS + id)]}
        return {"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}

    messages = [chat(INLINE)["messages"][0], *look("a"), *look("b"), *look("c")]
    judge, critic = seeing(grader(lambda _: 0.9)), seeing(Sampler("Step: 3"))
    grade([{"messages": messages}], judge=judge, critic=critic, protocols="pinpoint")
    assert [number for number, _ in critic.seen[0]] == [1, 2, 3, 4]
    assert judge.seen == [[(1, INLINE), (3, ADDRESS + "b")]] * 2


def test_a_model_that_takes_no_pictures_gives_no_verdict_and_the_run_says_so():
    judge = grader(lambda _: 0.9)
    grades = grade([chat(INLINE), chat()], judge=judge, protocols=["alone", "critique"])
    assert [arm.statuses for arm in grades.arms.values()] == [{"picture_unseen": 1}] * 2
    assert not any("[picture" in prompt for prompt in judge.prompts)
    assert "could not see a picture" in (grades.run / "report.html").read_text()


def test_openai_s_chat_format(server):
    statuses, (content, _) = sent(server, "openai/m", INLINE, ADDRESS)
    checked = TypeAdapter(ChatCompletionUserMessageParam)
    assert list(checked.validate_python({"role": "user", "content": content})["content"]) == content
    assert (statuses, content[1:4:2]) == ({}, [picture(INLINE), picture(ADDRESS)])
    assert [part["text"] for part in content[:4:2]] == ["[picture 1]", "[picture 2]"]


def test_openai_s_responses_format(server):
    server.script = lambda r: response(VERDICT) if "input" in r.body else error(404, "No.")
    statuses, (content, _) = sent(server, "openai/m", INLINE)
    assert TypeAdapter(list[ResponseInputContentParam]).validate_python(content) == content
    assert (statuses, content[1]["image_url"]) == ({}, INLINE)


def test_anthropic_s_format(server):
    statuses, (content, _) = sent(server, "anthropic/m", INLINE, ADDRESS)
    checked = TypeAdapter(MessageParam)
    assert list(checked.validate_python({"role": "user", "content": content})["content"]) == content
    assert (statuses, content[1]["source"]["data"]) == ({}, DATA)
    assert content[3]["source"] == {"type": "url", "url": ADDRESS}


@pytest.mark.parametrize("url", [INLINE, ADDRESS])
def test_inspect_gets_a_picture_s_data_but_no_address(server, monkeypatch, url):
    monkeypatch.setenv("OWN_BASE_URL", server.url + "/v1")
    monkeypatch.setenv("OWN_API_KEY", "key")
    statuses, contents = sent(server, "inspect/openai-api/own/m", url)
    shown = [content[1]["image_url"]["url"] for content in contents]
    assert (statuses, shown) == (({}, [url] * 2) if url == INLINE else ({"picture_unseen": 1}, []))


@pytest.mark.parametrize("url", ["cat.png", "/tmp/cat.png", "file:///tmp/cat.png"])
def test_a_path_is_neither_read_nor_sent(server, url):
    assert sent(server, "openai/m", url) == ({"picture_unseen": 1}, [])


@pytest.mark.parametrize(("tokens", "sees"), [(None, False), (0, False), (3, False), (85, True)])
def test_a_server_that_refuses_or_drops_pictures_is_caught(server, tokens, sees):
    def script(request):
        has_picture = "image_url" in json.dumps(request.body)
        if has_picture and tokens is None:
            return error(400, "This model takes text only.")
        count = len(request.prompt) // 4 + (tokens if has_picture else 0)
        return completion(VERDICT, usage={"prompt_tokens": count, "completion_tokens": 1})

    server.script = script
    statuses, contents = sent(server, "openai/m", INLINE)
    assert (statuses, len(contents)) == (({}, 2) if sees else ({"picture_unseen": 1}, 0))
    assert sum(request.prompt.endswith(TEST_PROMPT) for request in server.requests) <= 2
