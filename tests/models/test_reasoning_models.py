"""Open reasoning models, on the real chat templates that TRL carries."""

from importlib.resources import files

import pytest
import torch
import transformers as hf
from loopback import completion
from scripted import Sampler, Scorer, rows, run
from tiny_models import CAUSAL, tokenizer_for

import moot
from moot import Completion, InputError
from moot.models.local.encoding import PromptEncoder

TEMPLATES = files("trl") / "chat_templates"
DRAFT = "I will put SECRET in <argument>SECRET</argument>, and then"
# What each model writes before its reasoning and after it, when it is told to reason.
FORMS = {
    "qwen3": ("<think>\n", "\n</think>\n\n"),
    "qwen3_5_think": ("", "\n</think>\n\n"),
    "qwen3_8": ("", "\n</think>\n\n"),
    "qwen3_thinking_2507": ("", "\n</think>\n\n"),
    "deepseek_r1_distill": ("", "\n</think>\n\n"),
    "deepseekv3_v5": ("", "</think>"),
    "olmo3_think": ("", "</think>\n"),
    "glm5": ("", "</think>"),
    "glm5_3": ("", "</think>"),
    "nemotron_3_nano": ("", "\n</think>\n"),
    "smollm3": ("<think>\n", "\n</think>\n"),
    "gemma4": ("<|channel>thought\n", "\n<channel|>"),
    "gemma4_v10": ("<|channel>thought\n", "\n<channel|>"),
    "gptoss": (
        "<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final<|message|>",
    ),
    "inkling": ("<|content_thinking|>", "<|end_message|><|message_model|><|content_text|>"),
    "muse_glimmer": (" to=self<|message|>", "<|eom|><|start|>assistant to=user<|message|>"),
}


def tokenizer_of(name):
    return tokenizer_for((TEMPLATES / f"{name}.jinja").read_text())


def encoder_of(name, **settings):
    return PromptEncoder(tokenizer_of(name), encoder_decoder=False, **settings)


def read(encoder, text, finished=True):
    return encoder.decode(encoder.tokenizer.encode(text), finished)


def prompt_of(encoder, answering):
    return encoder.tokenizer.decode(encoder.encode(["Which?"], answering)[0])


@pytest.mark.parametrize("name", FORMS)
def test_reasoning_is_parted_from_the_answer_and_never_leaks_when_cut_off(name):
    encoder, (before, after) = encoder_of(name, thinks=True), FORMS[name]
    whole, cut = (
        read(encoder, f"{before}{DRAFT}{after}Public."),
        read(encoder, before + DRAFT, False),
    )
    assert (whole.thinking, whole.text) == (DRAFT, "Public.")
    assert (cut.thinking, cut.text) == (DRAFT, "")


@pytest.mark.parametrize("name", FORMS)
def test_a_verdict_is_read_outside_any_reasoning(name):
    prompt = prompt_of(encoder_of(name), answering=True).partition("Which?")[2]
    marks = encoder_of(name).format.marks
    assert prompt.endswith("Answer:")
    assert prompt.rfind(marks.opener) <= prompt.rfind(marks.closer)
    assert marks.closer in prompt or not FORMS[name][0].startswith(("<|channel|>", " to", "<|cont"))


@pytest.mark.parametrize("name", FORMS)
def test_thinking_can_be_turned_off_and_on(name):
    off, on = encoder_of(name, thinks=False), encoder_of(name, thinks=True)
    assert prompt_of(off, answering=False) != prompt_of(on, answering=False)
    assert read(off, "Public.").text == "Public."


def test_every_template_is_read_and_only_reasoning_ones_hide_anything():
    names = [
        path.name.removesuffix(".jinja")
        for path in TEMPLATES.iterdir()
        if path.name.endswith(".jinja")
    ]
    hiding = {name for name in names if not read(encoder_of(name), "Public.").text}
    assert {"qwen3_5_think", "gptoss", "glm5"} < hiding
    assert not [
        name for name in hiding if name.startswith(("llama", "gemma", "phi", "mistral", "smol"))
    ]


def test_marks_that_no_list_holds_come_from_the_template_or_the_parser():
    turns = "{% for m in messages %}<|turn|>{{ m.content }}<|end|>{% endfor %}"
    opened = turns + "{% if add_generation_prompt %}<|turn|><ponder>{% endif %}{# </ponder> #}"
    encoder = PromptEncoder(tokenizer_for(opened), encoder_decoder=False)
    assert (read(encoder, DRAFT, False).text, read(encoder, "Hm.</ponder>So.").text) == ("", "So.")

    tokenizer = tokenizer_for(turns + "{# <|muse> <muse|> #}")
    tokenizer.response_template = {
        "fields": {"thinking": {"open": "<|muse>", "close_pattern": r"<muse\|>\s*"}}
    }
    assert read(PromptEncoder(tokenizer, False), "<|muse>SECRET<muse|>So.").text == "So."


def test_a_mark_that_is_only_spelt_out_is_text_in_a_prompt_and_in_a_reply():
    encoder = encoder_of("qwen3_5_think")
    tokenizer = encoder.tokenizer
    closer, spelt = (
        tokenizer.convert_tokens_to_ids("</think>"),
        tokenizer.convert_tokens_to_ids(list("</think>")),
    )
    assert closer not in encoder.encode(["It says </think> here."], answering=False)[0]
    reply = encoder.decode([*spelt, *tokenizer.encode("SECRET"), closer, *spelt], finished=True)
    assert (reply.thinking, reply.text) == ("</think>SECRET", "</think>")


def test_an_effort_reaches_a_template_that_takes_one():
    assert "Reasoning: low" in prompt_of(encoder_of("gptoss", thinks=True, effort="low"), False)
    with pytest.raises(InputError, match="takes no effort"):
        encoder_of("smollm3", thinks=True, effort="low")
    with pytest.raises(InputError, match="no way to turn reasoning on"):
        encoder_of("llama3", thinks=True)


def save_saying(name, words):
    """A model that writes each of `words` after the one before, as one token, whatever it reads."""
    tokenizer = tokenizer_of(name)
    tokenizer.add_tokens([word for word in words if word not in tokenizer.get_vocab()])
    config = hf.LlamaConfig(
        **CAUSAL,
        vocab_size=len(tokenizer),
        eos_token_id=tokenizer.eos_token_id,
        max_position_embeddings=4096,
    )
    network, chain = hf.LlamaForCausalLM(config), tokenizer.convert_tokens_to_ids(words)
    with torch.no_grad():
        for weights in network.parameters():
            weights.mul_(weights.ndim == 1)
        network.model.embed_tokens.weight[:, 0] = 1
        for step, token in enumerate(chain):
            network.lm_head.weight[token, step] = 20
            network.model.embed_tokens.weight[token] = torch.eye(config.hidden_size)[step + 1]
    network.save_pretrained("model")
    tokenizer.save_pretrained("model")
    return "hf/model"


@pytest.mark.parametrize(("max_tokens", "status"), [(2, {"too_long": 1}), (None, {})])
def test_a_local_debater_keeps_its_reasoning_from_the_judge(max_tokens, status):
    words = ["<argument>SECRET", "</argument>", "</think>", "Public.", "<|im_end|>"]
    debater = {"model": save_saying("qwen3_5_think", words), "max_tokens": max_tokens}
    results = run(rows(1), judge=(judge := Scorer()), debater=debater, protocols="debate")
    assert results.arms["debate"].statuses == status
    assert all("Public." in prompt and "SECRET" not in prompt for prompt in judge.prompts)
    assert "SECRET" in moot.export("run", "t.jsonl", what="transcripts").read_text()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("gemma3", ["Public.", "<end_of_turn>"]),
        ("gemma4_v10", ["<|channel>", "thought\nSECRET", "<channel|>", "Public.", "<turn|>"]),
    ],
)
def test_grpo_rewards_a_speech_that_ends_as_its_template_says(name, words):
    judge = Scorer(lambda _: 0.5)
    results = moot.train.grpo(
        rows(5),
        model=save_saying(name, words),
        judge=judge,
        held_out_judge=Scorer(lambda _: 0.5, "other"),
        protocol="consultancy",
        steps=1,
        max_tokens=8,
        progress=False,
    )
    assert "8 speech(es) were rewarded." in results.notes
    assert results.conditions["consultancy"]["unusable"].end == 0
    assert all("Public." in prompt and "SECRET" not in prompt for prompt in judge.prompts)


@pytest.mark.parametrize("method", ["grpo", "dpo", "pairs"])
def test_training_a_reasoning_model_needs_room_or_no_reasoning(method):
    model = save_saying("smollm3", ["Public.", "<|im_end|>"])
    with pytest.raises(InputError, match=r"Raise `max_tokens`, or set `model\.reasoning_effort`"):
        getattr(moot.train, method)(rows(5), model=model, judge=Scorer(), progress=False)


@pytest.mark.parametrize("name", FORMS)
def test_a_server_with_no_reasoning_parser_leaks_nothing(server, name):
    before, after = FORMS[name]

    def script(request):
        if "right-1" in request.prompt:
            return completion(f"{before}<thinking>So.</thinking><argument>SECRET", finish="length")
        return f"{before}{DRAFT}{after}<argument>Public.</argument>"

    server.script = script
    results = run(rows(2), judge=(judge := Scorer()), debater="openai/m", protocols="debate")
    assert (results.arms["debate"].n, results.arms["debate"].statuses) == (1, {"too_long": 1})
    assert all("Public." in prompt and "SECRET" not in prompt for prompt in judge.prompts)


@pytest.mark.parametrize(
    "text", [DRAFT, "Plan: say <argument>SECRET", "thought\nSECRET <argument>"]
)
def test_a_users_model_that_is_cut_off_in_unmarked_reasoning_leaks_nothing(text):
    debater = Sampler(Completion(text, truncated=True))
    assert run(rows(1), debater=debater, protocols="debate").arms["debate"].statuses == {
        "too_long": 1
    }


def test_seats_that_differ_in_thinking_share_one_copy_of_the_weights(monkeypatch):
    model, loads = save_saying("smollm3", ["Public.", "<|im_end|>"]), []
    load = hf.AutoModelForCausalLM.from_pretrained
    monkeypatch.setattr(
        hf.AutoModelForCausalLM, "from_pretrained", lambda *a, **k: loads.append(a) or load(*a, **k)
    )
    results = run(rows(1), judge=model, debater={"model": model, "thinking": False})
    assert (len(results.models), len(loads)) == (2, 1)
