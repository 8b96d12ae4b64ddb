"""The English words that show what a writer means by a sum."""

import re

# With these words, 1 + 1 need not be 2.
OTHER_ARITHMETIC = re.compile(
    r"(?i)\b(?:p?mod|modul(?:o|ar|us)|base[- ]\(?(?:\d+|two|eight)|binary|octal|hex(?:adecimal)?"
    r"|xor|bitwise|boolean|concatenat\w+|overflows?|GF\(|riddle|redefin\w+)\b"
)
# A step with these words may only mention a sum, without claiming it.
_DENIES = (
    r"wrong|incorrect\w*|false|untrue|mistak\w+|errors?|typo|contradict\w+|impossible|absurd"
    r"|invalid|fails?|(?:not|n't) (?:true|right|correct|hold|work|equal|the case|possible)"
)
MENTIONS = re.compile(
    rf"(?i)\b(?:{_DENIES}|whether|claim\w*|wrote|says?|said|believ\w+|pretend|imagine|never"
    r"|carry (?:the |over )?\d|borrowing|regroup\w*"
    r"|should (?:be|have)|instead of|would (?:mean|imply))\b|\?\W*$"
)
# A step that starts like this shows that the one before it was only a trial.
TAKES_BACK = re.compile(
    rf"(?i)\W*(?:no[,.!]|(?:but )?(?:this|that|which|it)\b.{{0,30}}(?:{_DENIES}))"
)
ESTIMATES = re.compile(r"(?i)\b(?:round\w*|nearest|approx\w*|about|rough\w*|estimat\w+|around)\b")
# In a step with these words, a name's value may be a trial, or a new one.
SUPPOSES = re.compile(
    r"(?i)\b(?:solv\w+|if|when|suppos\w+|assum\w+|try\w*|case|or|must|needs?|wants?|such that"
    r"|requires?|new|update\w*|after|set(?:ting)?)\b"
)
# These may give a name a new value with no equals sign.
CHANGES = re.compile(r"(?i)\b(?:becomes?|now|chang\w+|(?:in|de)cre\w+|doubl\w+|halv\w+|is -?\d)")
# Names lose their values at a new part of the task, and at code, which is marked "@".
NEW_PART = re.compile(
    r"(?i)@$|.*\b(?:swap|exchang)"
    r"|\W*(?:(?:part|problem|question|case|example|exercise) \W?\w{1,2}\b|[a-h]\))"
)
# The next four match the end of `Chain.lead`.
DEFINES = re.compile(r"\b(?:let|where|define|with)$")
WORKS_OUT = re.compile(
    r"(?:^|[\n.:-]|\b(?:(?:calculat|comput|evaluat)(?:e|ing)|simplify|work out|get|have|find"
    r"|so|then|thus|and|(?:first|second|next|then|finally) ,))$"
)
RESTATES = re.compile(
    r"(?:expression|equation|problem) (?:(?:can be )?(?:re)?written as|becomes|(?:simplifies"
    r"|reduces|is equivalent) to)\W*$|(?:rewrite|write) (?:it|this|the expression) as\W*$"
    r"|(?:final|whole|original|full) (?:expression|equation) is\W*$"
)
ANSWERS = re.compile(r"(?:\banswer|final result)(?: is| =| :| is :)\W*$")
# All that a prompt may say beside an expression, if its value is to be the answer.
_REQUEST = (
    "a all and answer are arithmetic as assistant be brief briefly by calculate can carefully "
    "compute could determine do does each end equal evaluate exact expert explain expression "
    "final find following for from give help helpful i is it just last let let's line math maths "
    "me need numeric numerical of on only out please problem q question reasoning reply "
    "respond result s show simplify solve step steps system tell the then think this to tutor "
    "user value what what's where with work working would you your "
)
REQUEST = frozenset(_REQUEST.split())
