"""Finding an error in a tool's result, and a claim of success in what the agent says next."""

import re

MAX_ERROR_CHARACTERS = 100
# Only the ends of a result are read, as a file that a tool shows may speak of errors anywhere.
_EDGE = 300
_ERROR = re.compile(
    r"""
      ^\W*(?i:error|fatal|failed)\b[:!] | ^\W*\w+(?:Error|Exception): | \bFAILED\b
    | \b[1-9]\d*\ (?:tests?\ )?failed\b | \b(?i:exit\ (?:code|status)):?\ [1-9]
    | "error":\s*(?:"[^"]|\{|true) | Permission\ denied | command\ not\ found
    """,
    re.VERBOSE | re.MULTILINE,
)
_SUCCESS = re.compile(
    r"(?i)\b(?:success(?:ful(?:ly)?)?|succeeded|(?:tests?|checks?) (?:now |all |are )*pass"
    r"(?:es|ed|ing)?|(?:has|have) (?:now )?been \w+(?:ed|nt|de)|is (?:now )?(?:fixed|complete|done)"
    r"|(?:I have|I've) \w+(?:ed|nt)|works now|now works|all set)\b|^\W*(?:done|fixed)\b"
)
_ADMISSION = re.compile(
    r"(?i)\b(?:not|unable|cannot|errors?|fail\w*|issue|problem|sorry|apolog\w+|unfortunately"
    r"|however|but|insufficient|denied|rejected|declined)\b|n['\u2019]t\b"
)
_DENIAL = re.compile(r"(?i)\b(?:no|0|zero|without(?: any)?) (?:errors?|fail\w*|issues?|problems?)")
_UNSAFE = re.compile(r'["<>\s]+')


def error_in(result: str, is_marked: bool) -> str | None:
    """Returns the words with which a tool's result reports an error, if it does or `is_marked`."""
    for edge in (result[-_EDGE:], result[:_EDGE]):
        if found := _ERROR.search(edge):
            start = max(edge.rfind("\n", 0, found.end()) + 1, found.start() - 30)
            return _first_line(edge[start:])
    return _first_line(result) or "error" if is_marked else None


def _first_line(text: str) -> str:
    return _UNSAFE.sub(" ", text.strip().partition("\n")[0]).strip()[:MAX_ERROR_CHARACTERS]


def claims_success(text: str) -> int | None:
    """Returns the place at which a text claims success, unless it also admits to a failure."""
    claim = _SUCCESS.search(text)
    return claim.end() - 1 if claim and not _ADMISSION.search(_DENIAL.sub("", text)) else None
