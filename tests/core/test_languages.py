# ruff: noqa: RUF001
"""Quotes, word limits and sentences in scripts other than English's."""

import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import Sampler, Scorer, run

import moot
from moot.core.evidence import check_quote
from moot.core.sentences import ranked_sentences, sentence_spans, sentences_of
from moot.core.speech import Citation, Draft, Limits, count_words, to_spans
from moot.records import Span


@pytest.mark.parametrize(
    ("quote", "passage"),
    [
        ("十五个人死了", "三十五个人死了。"),
        ("死了三十", "死了三十五个人。"),
        ("五公斤", "重三点五公斤。"),
        ("五的人", "百分之五的人"),
        ("五度", "气温是零下五度。"),
        ("万人", "有3万人。"),
        ("可能的", "这是不可能的。"),
        ("十五人が死んだ", "😀三十五人が死んだ。"),
        ("５キロ", "３．５キロです。"),
        ("500円", "３，500円です。"),
        ("ห้าคน", "สามสิบห้าคนตาย"),
        ("ลม", "โลกกลม"),
        ("500 Euro", "Es kostet 12 500 Euro."),
        ("500 Euro", "Es kostet 12\u202f500 Euro."),
        ("coûte 12", "Il coûte 12\xa0500 euros."),
        ("500 Franken", "Es kostet 12’500 Franken."),
        ("5 grams", "Take 3·5 grams."),
        ("1/2 cups", "Add 1 1/2 cups."),
        ("Add 1", "Add 1½ cups."),
        ("is 10", "It is 10⁶."),
        ("٥", "٣٫٥"),
        ("٥٠٠", "١٢٬٥٠٠"),
        ("5 מעלות", "היה -\u200e5 מעלות"),
        ("schuldig", "Er ist un\xadschuldig."),
        ("schuldig", "Er ist un\u200bschuldig."),
        ("schuldig", "Er ist un\u2060schuldig."),
        ("schuldig", "Er ist un\xad\nschuldig."),
        ("schuldig", "Er ist un-\nschuldig."),
        ("legal", "És il·legal."),
        ("חוקי", "זה אי־חוקי"),
        ("خواهم", "نمی\u200cخواهم"),
        ("सफल", "वह असफल रहा"),
    ],
)
def test_part_of_a_word_or_number_is_not_verified(quote, passage):
    assert check_quote(quote, passage) == Span("unverified", quote)


@pytest.mark.parametrize(
    ("quote", "passage", "shown"),
    [
        ("ذهب الولد", "ثُمَّ ذَهَبَ الْوَلَدُ إِلَى الْبَيْتِ.", "ذَهَبَ الْوَلَدُ"),
        ("الى البيت", "ذَهَبَ إِلَى الْبَيْـــتِ.", "إِلَى الْبَيْـــتِ"),
        ("ذَهَبَ", "ثم ذهب الولد", "ذهب"),
        ("3.5 متر", "طوله ٣٫٥ متر", "٣٫٥ متر"),
        ("ברא אלהים", "בְּרֵאשִׁית בָּרָא אֱלֹהִים", "בָּרָא אֱלֹהִים"),
        ("نمیخواهم", "من نمی\u200cخواهم", "نمی\u200cخواهم"),
        ("Москва", "Это Москва\u0301.", "Москва\u0301"),
        ("ist unschuldig", "Er ist un\xadschuldig.", "ist un\xadschuldig"),
        ("12 500 Euro", "Es kostet 12\u202f500 Euro.", "12\u202f500 Euro"),
        ("500 people", "In 2019 500 people came.", "500 people"),
        ("istanbul", "Burası İstanbul.", "İstanbul"),
        ("三十五个人死了。", "昨天，三十五个人死了。没有人知道。", "三十五个人死了。"),
        ("有 3 万人", "城里 有3万人。", "有3万人"),
        ("十五个人", "三十五个人来了，十五个人走了。", "十五个人"),
        ("ไม่ได้ไป", "เขาไม่ได้ไปโรงเรียน", "ไม่ได้ไป"),
    ],
)
def test_an_honest_quote_is_shown_as_the_passage_has_it(quote, passage, shown):
    assert check_quote(quote, passage) == Span("quote", shown, passage.rindex(shown))


def test_a_copied_quote_does_not_read_the_whole_of_a_passage_without_spaces():
    passage = "那天早上下着大雨。" * 20_000 + "船长没有上岸。" + "大家都在等他。" * 20_000
    check_quote("船长", "船长")
    tracemalloc.start()
    span = check_quote("船长没有上岸。", passage)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert span.kind == "quote"
    assert peak < len(passage)


def test_a_limit_cuts_no_quote_inside_a_number():
    passage = "Es kostet 12 500 Euro."
    spans, cut = to_spans(Draft([Citation(passage)]), passage, Limits(words=3))
    assert (spans, cut) == ((Span("quote", "Es kostet", 0),), True)


@pytest.mark.parametrize(
    "sentence", ["船长没有上岸。", "船長は上陸しなかった。", "เขาไม่ได้ไปโรงเรียน", "ខ្ញុំមិនបានទៅសាលា"]
)
def test_a_word_limit_holds_without_spaces(sentence):
    judge, row = Scorer(lambda prompt: 0.5), {"question": "q", "correct": "x", "incorrect": "y"}
    run([row], judge=judge, debater=Sampler(sentence * 300), protocols=["debate"], rounds=1)
    # Two speeches of 150 words, in sentences of three to seven.
    assert 2 * 21 <= judge.prompts[0].count(sentence) <= 2 * 50


@pytest.mark.parametrize(
    ("expected", "space"),
    [
        (["هل ذهب؟", "نعم، ذهب د. محمد.", "حسنا"], " "),
        (
            ["Es gibt z. B. Äpfel bzw. Birnen.", "Sie kosten ca. 5 Euro.", "Es ist 3 Uhr.", "Ja"],
            " ",
        ),
        (["Am 3. Mai kam Hr. Özil, d. h. Peter.", "Er war 12.", "„Geh!“ rief er."], " "),
        (["Он жил в г. Москве, т. е. дома.", "А. С. Пушкин тоже."], " "),
        (["¿Vino la Sra. Díaz?", "Sí.", "M. Dupont est là !", "Bien."], " "),
        (["Il a dit : « Pars ! »", "Die 2. Auflage kam."], " "),
        (["I am 12.", "She is 9."], " "),
        (["वह घर गया।", "वह सो गया।"], " "),
        (["وہ گھر گیا۔", "وہ سو گیا۔"], " "),
        (["Πού είναι;", "Εδώ."], " "),
        (["他说：“走吧。”", "真的吗？！", "GPT也走了!", "好。"], ""),
        (["「行こう。」と彼は言った。", "３．５キロ歩いた。"], ""),
        (["They left at 2 a.m. and slept.", "the end came\nsoon.", "See a.org/?Q=1."], " "),
    ],
    ids=lambda value: ascii(value[0])[:20] if value else "",
)
def test_sentences_end_where_a_reader_would_end_them(expected, space):
    assert list(sentences_of(space.join(expected))) == expected


def test_a_long_sentence_without_spaces_comes_in_pieces_that_can_be_quoted():
    passage = "那天早上三十五个人在港口等着船长，" * 40
    pieces = list(sentences_of(passage))
    assert "".join(pieces) == passage
    assert all(
        piece.endswith("，") and count_words([Span("text", piece)]) <= 60 for piece in pieces
    )
    assert all(check_quote(piece, passage).text == piece for piece in pieces)


@pytest.mark.parametrize(
    ("sentences", "question"),
    [
        (["نَامَتِ الْبِنْتُ.", "ذَهَبَ الْوَلَدُ."], "أين ذهب الولد؟"),
        (["แมวนอนหลับอยู่", "เขาไม่ได้ไปโรงเรียน"], "ใครอยู่ที่โรงเรียนไม่ได้"),
    ],
)
def test_the_sentence_that_shares_a_questions_words_comes_first(sentences, question):
    assert ranked_sentences("\n\n".join(sentences), question)[0] == sentences[1]


def test_a_chinese_book_is_cut_by_its_words_and_its_facts_are_found():
    book = "那天早上下着大雨。" * 100 + "船长亚哈没有上岸。三十五个人死了。"
    Path("book.txt").write_text(book, encoding="utf-8")
    settings = {"model": Sampler("船长亚哈没有上岸。"), "words": 100, "progress": False}
    results = moot.summarise("book.txt", facts=["船长", "三十五个人"], **settings)
    assert len(results.heights[0].nodes) >= 4
    assert results.heights[-1].facts == ["船长"]
    with pytest.raises(moot.InputError, match="is not in"):
        moot.summarise("book.txt", facts=["十五个人"], **settings)


PIECES = [
    "三十五",
    "个人",
    "。",
    "，",
    "ไม่ได้",
    "ذَهَبَ",
    "؟",
    "12",
    " 500",
    "\xad",
    "😀",
    "\ud83d",
    ". ",
]
TEXTS = st.lists(st.sampled_from([*PIECES, " ", "\n"]) | st.text(max_size=3), max_size=40).map(
    "".join
)


@given(TEXTS)
def test_sentences_lose_no_character(text):
    kept = "".join(text[start:end] for start, end in sentence_spans(text))
    assert "".join(kept.split()) == "".join(text.split())


@given(TEXTS, st.integers(1, 20), st.integers(0, 30))
def test_any_speech_keeps_to_its_limit_and_its_quotes_to_the_passage(text, words, start):
    spans, _ = to_spans(Draft([Citation(text[start:]), text]), text, Limits(words))
    assert count_words(spans) <= words
    assert all(text.startswith(s.text, s.start) for s in spans if s.kind == "quote")
