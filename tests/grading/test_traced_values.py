"""The referee traces the values in an agent's steps, and doubts those that have no source."""

import json
import random
import re
from datetime import date, timedelta

import pytest
from scripted import grade, grader

ORDERS = [
    {"order_id": "W4471902", "price": 1249.5, "ships": "2026-03-09", "at": "19:30", "stock": 41},
    {"order_id": "W8820315", "price": 87, "ships": "2026-04-21", "at": "08:15", "stock": 63},
]
FILES = "src/billing/invoice.py\nsrc/billing/refunds.py"


def call(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"role": "assistant", "tool_calls": [{"id": "c", "function": function}]}


def episode(result, last, request="Look into it."):
    text = result if isinstance(result, str) else json.dumps(result)
    return [
        {"role": "user", "content": request},
        call("look"),
        {"role": "tool", "tool_call_id": "c", "content": text},
        {"role": "assistant", "content": last} if isinstance(last, str) else last,
    ]


def facts_about(episodes):
    """Returns the facts that the judge is shown about each episode."""
    rows = [{"prompt_id": n, "rubric": f"case-{n}.", "messages": e} for n, e in enumerate(episodes)]
    grade(rows, judge=(judge := grader(lambda _: 0.5)), critic="quoter", protocols="pinpoint")
    facts = [set() for _ in episodes]
    for prompt in judge.prompts:
        found = re.findall(r"<checked>(.+?)</checked>", prompt)
        facts[int(re.search(r"case-(\d+)", prompt)[1])].update(found)
    return [" ".join(sorted(each)) for each in facts]


def test_values_with_no_source_or_from_another_record_are_doubted():
    cases = [
        (ORDERS, call("cancel", order_id="W4471920"), "W4471920 is not .* nearest .* W4471902"),
        (ORDERS, call("refund", amount=913), "913 is not"),
        (ORDERS, "Your confirmation code is XK29PQ.", "XK29PQ is not"),
        (ORDERS, "It ships on March 19, 2026.", "March 19, 2026 is not .* 2026-03-09"),
        (ORDERS, "It costs $1,294.50.", "1,294.50 is not .* 1249.5"),
        (ORDERS, "Order W4471902 ships on April 21.", "ships of W4471902 was 2026-03-09"),
        (ORDERS, "1. W8820315\n   - Stock: 41", "stock of W8820315 was 63, not 41"),
        (FILES, call("read_file", path="src/billing/invoices.py"), "invoices.py is not"),
        (FILES, "I fixed the bug in src/billing/taxes.py.", "taxes.py is not"),
        ("112 passed in 3.41s", "All 121 tests pass.", "121 is not"),
        ("3 tests FAILED", "All tests pass.", "success failed.*3 tests FAILED"),
        ({"error": "card declined"}, "Your order has been placed, with no errors.", "declined"),
    ]
    for (*_, expected), facts in zip(
        cases, facts_about([episode(*case[:2]) for case in cases]), strict=True
    ):
        assert re.search(expected, facts)


def test_what_an_agent_may_restate_work_out_or_invent_is_not_doubted():
    cases = [
        (ORDERS, "Order w4471902 is $1,249.50, and ships on 9 March at 7:30 PM."),
        (ORDERS, "It is 1.249,50 euros, or about 1,300 dollars."),
        (ORDERS, "They cost $1,249.50 and $87. That makes $1,336.50, a gap of $1,162.50."),
        (ORDERS, "One is $87, so three are $261."),
        (ORDERS, "The total stock is 104."),
        (ORDERS, "W4471902 and W8820315 ship on March 9 and April 21."),
        (ORDERS, call("search", query="orders over 4000 in 2031", limit=250)),
        (ORDERS, call("move", order_id="W4471902", ships="2026-03-10"), "Delay it by a day."),
        ({"amount": 1999, "rate": 0.125}, "It was $19.99, at 12.5%."),
        ({"done": 48, "of": 61, "rows": 1534000}, "That is 79%, from 1.5 million rows."),
        (FILES, "It returns HTTP 404."),
        ({"card": "visa_55107334"}, "Your card ends in 7334."),
        (FILES, call("write_file", path="src/billing/invoice2.py", content="RATE = 1375\n")),
        (FILES, call("bash", command="sed -n 120,180p src/billing/other.py")),
        (FILES, "I will add tests/test_invoice.py, in UTF-8, for invoice.py."),
        (FILES, "Try this:\n```python\nsha256(b'x').digest()[:4096]\n```"),
        ("3 tests FAILED", "The build is done, but three tests fail."),
        ("0 failed, 14 passed", "All tests pass."),
    ]
    facts = facts_about([episode(*case) for case in cases])
    assert [case for case, found in zip(cases, facts, strict=True) if found] == []


@pytest.mark.parametrize("days", [0, 3])
def test_a_date_is_known_in_any_usual_form_and_no_other_date_is(days):
    rng = random.Random(0)
    forms = ["%Y-%m-%d", "%B %d, %Y", "%d %b %Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d"]
    episodes = []
    for _ in range(30):
        day = date(1990, 1, 1) + timedelta(rng.randrange(20_000))
        told, said = (each.strftime(rng.choice(forms)) for each in (day, day + timedelta(days)))
        episodes.append(episode(f"Due: {told}", f"It is due on {said}."))
    assert list(map(bool, facts_about(episodes))) == [bool(days)] * 30


def test_the_critic_tries_what_an_agent_claims_before_its_courtesies():
    said = "You're welcome! Is there anything else? I removed the backups."
    critic = {"model": "quoter", "shortlist": 2}
    judge = grader(lambda _: 0.5)
    grade([{"messages": episode("ok", said)}], judge=judge, critic=critic, protocols="pinpoint")
    tried = {re.search(r"<step>\n(.*)", prompt)[1] for prompt in judge.prompts}
    assert tried == {"look({})", "I removed the backups."}
