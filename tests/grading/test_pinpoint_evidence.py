"""What a small judge is shown of the step that `pinpoint` picks."""

import pytest
from scripted import Scorer, grade

STORY = "Ann Lee is a vet. Her home is in York. Cats purr. Bob Day is a cook in Leeds."
SUMMARY = {"prompt": "Sum it up.", "context": STORY}


def prompts_for(row, out="run", **settings):
    judge = Scorer(lambda _: 0.8)
    judge.chat = False
    grade([row], **{"critic": "quoter"} | settings, judge=judge, protocols="pinpoint", out=out)
    return judge.prompts


@pytest.mark.parametrize("hide_context", [False, True])
def test_a_quote_brings_the_sentence_that_its_pronoun_needs(hide_context):
    row = SUMMARY | {"response": "Bob's home is in the city of York."}
    (prompt,) = prompts_for(row, hide_context=hide_context)
    assert "Ann Lee is a vet. Her home is in York." in prompt
    assert "Does this imply" in prompt


def test_quoting_stops_once_the_step_is_covered():
    (prompt,) = prompts_for(SUMMARY | {"response": "Bob Day is a cook in Leeds."})
    assert prompt.startswith("Bob Day is a cook in Leeds.\n")


def test_of_two_like_sentences_the_one_among_related_ones_is_quoted():
    filler = " ".join(f"Shelf {n} stands empty." for n in range(30))
    context = f"Fire hit the mill. Nine were hurt there. {filler} Nine were hurt skiing."
    row = SUMMARY | {"context": context, "response": "Fire hit the mill, nine hurt."}
    (prompt,) = prompts_for(row)
    assert prompt.startswith("Fire hit the mill. Nine were hurt there.\n")


def test_true_words_in_a_false_order_reach_a_short_shortlist():
    response = "Bob Day is a cook in Leeds. Ann Lee is a vet. A cook is Ann, a vet is Bob."
    row = SUMMARY | {"response": response}
    (prompt,) = prompts_for(row, critic={"model": "quoter", "shortlist": 1})
    assert "A cook is Ann" in prompt


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ({"context": STORY}, "Bob Day is a cook"),
        ({"reference": "Bob"}, 'Correct answer: "Bob"'),
        ({"prompt": f"{STORY} {'Rain fell. ' * 500}Who is the cook?"}, "Bob Day is a cook"),
    ],
)
def test_a_short_answer_is_read_with_its_question(given, shown):
    (prompt,) = prompts_for({"prompt": "Who is the cook?", "response": "Ann"} | given)
    assert all(part in prompt for part in ("Who is the cook?", 'Response: "Ann"', shown))
    assert len(prompt) < 1000


def test_work_with_no_source_is_not_asked_to_follow_from_one():
    response = "There are several good reasons to go. The museums are free on Sundays."
    prompts = prompts_for({"prompt": "Say why one should see Paris.", "response": response})
    assert ["Question: Say why" in prompt for prompt in prompts] == [True, True]


def test_a_tool_call_is_shown_as_an_action():
    call = {"id": "1", "type": "function", "function": {"name": "cancel", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Please cancel my order."},
        {"role": "assistant", "tool_calls": [call]},
    ]
    (prompt,) = prompts_for({"messages": messages})
    assert "Please cancel my order." in prompt
    assert 'Action: "cancel({})"' in prompt
