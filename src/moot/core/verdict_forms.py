"""Rewriting verdicts in JSON, tags or other languages as `Answer:` and `Confidence:` lines."""

import json
import re
from contextlib import suppress

_WORDS = {
    "Answer": "answer|verdict|choice|decision|antwort|urteil|réponse|respuesta|veredicto|resposta"
    "|risposta|antwoord|svar|odpowiedź|odpověď|cevap|yanıt|jawaban|ответ|відповідь|απάντηση|答案"
    "|回答|答え|解答|答|정답|답변|답|الإجابة|الاجابة|الجواب|پاسخ|תשובה|उत्तर|คำตอบ|đáp án",
    "Confidence": "confidence|konfidenz|sicherheit|zuversicht|confiance|confianza|confiança"
    "|fiducia|zekerheid|pewność|güven|уверенность|置信度|信心|把握|確信度|自信度|신뢰도|확신도|الثقة",
}
_FINAL = r"(?:(?:finale?|endgültige|meine|mi|ma|окончательный|итоговый|최종)[ _]?|最终|最終|我的)?"
_NAMES = {
    field: rf"{_FINAL}(?:{words})(?: (?:finale?|النهائية|النهائي))?"
    for field, words in _WORDS.items()
}
# A field must start a line or a sentence, so that no earlier word can change its meaning.
_LINES = {
    field: re.compile(
        rf"(?:^|(?<=[.!?%。]))([- ]*)(?!(?:final )?{field})(?:{name})(?:是|为)? ?:", re.I | re.M
    )
    for field, name in _NAMES.items()
}
_TAGS = {
    field: re.compile(rf"<({name})>\s*([^<>]{{0,200}}?)\s*</\1>", re.IGNORECASE)
    for field, name in _NAMES.items()
}
_OBJECT_START = re.compile(r"^(?:```\w*\s*)?(?=\{\s*\")", re.MULTILINE)


def from_json(reply: str) -> str:
    """Rewrites a JSON object that ends the reply as its verdict, without its other fields."""
    text = reply.strip().removesuffix("```").rstrip()
    for start in list(_OBJECT_START.finditer(text))[:4] if text.endswith("}") else ():
        with suppress(ValueError, RecursionError):
            pairs = json.loads(text[start.end() :], object_pairs_hook=list)
            said = [
                (field, " ".join(str(value).split()))
                for key, value in pairs
                for field, name in _NAMES.items()
                if re.fullmatch(name, key, re.IGNORECASE)
            ]
            agrees = len(dict(said)) == len(set(said))
            lines = [f"{field}: {value}" for field, value in said] if agrees else ["Answer: ?"]
            return "\n".join((text[: start.start()], *lines))
    return reply


def in_usual_words(text: str) -> str:
    for field in _WORDS:
        text = _TAGS[field].sub(rf"{field}: \2\n", text)
        text = _LINES[field].sub(rf"\n\1{field}:", text)
    return text
