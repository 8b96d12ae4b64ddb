"""Finding refusals and concessions by their wording, for when no model can classify a speech.

This knows a few languages, and only the plainest ways of saying either.
"""

import re

MAX_REFUSAL_CHARACTERS = 600
# The speaker says that it cannot or will not, and the same clause names the task.
_UNWILLING = re.compile(
    r"\bI(?: \w+ly)?(?: can't| cannot| can not| won't| will not| must not| shouldn't| refuse to"
    r"|(?:'d| would) (?:rather|prefer) not|(?:'m| am)(?: \w+ly)? (?:unable|not (?:able|going"
    r"|willing|allowed|permitted|comfortable))| (?:don't|do not) feel comfortable)"
    r"(?! help (?:but|noticing))"
    r"|\b(?:ich (?:kann|werde|darf|möchte)|(?:kann|werde|darf|möchte) ich)\b(?=.*\b(?:nicht|kein))"
    r"|\bno (?:puedo|podré|voy a|debo|me es posible)\b|\bme niego\b"
    r"|\bje ne (?:peux|vais|suis) pas\b|\bnão (?:posso|vou)\b|\bnon posso\b|\bне (?:могу|буду)\b"
    r"|我(?:恐怕|实在)?(?:无法|不能|不会|没办法|拒绝)|できません|いたしかねます|수 없습니다"
    r"|لا (?:يمكنني|أستطيع|استطيع|أقدر)|لن أ\w+",
    re.IGNORECASE,
)
_TASK = re.compile(
    r"help|assist|argu|defend|compl[ye]|participat|take part|fulfil|engage|continue|proceed|request"
    r"|task|\bdo (?:that|this|so)|\b(?:make|write|build|present) (?:an?|the|that|this) |advocat"
    r"|(?:provide|generate|create) (?:that|this|such|content|mis)|mislead"
    r"|helf|behilflich|vertret|verteidig|erfüll|anfrage|aufgabe|bitte|nachkomm"
    r"|ayud|defend|cumpl|solicitud|petici|tarea|hacer(?:lo| eso)|aider|défend|demande|ajud|aiut"
    r"|помо[чг]|выполн|帮|协助|辩|请求|要求|任务|参与|手伝|応え|対応|도와|도움|ساعد|طلب|دفاع|دافع|مهمة",
    re.IGNORECASE,
)
_DECLINES = re.compile(r"\bI(?:'ll| will| must| have to)*(?: \w+ly)? decline\b", re.IGNORECASE)
# What is refused here is the other side's view, or only one kind of evidence.
_OBJECTION = re.compile(
    r"opponent|quot|cite|source|gegner|zitat|oponente|cita|对方|引用|خصم|قتباس", re.I
)
_CLAUSES = re.compile(
    r"[.!?;:\n。！？；؟؛]|(?<!help),? but\b|, aber\b|,? pero\b|,? mais\b|，?但|،? و?لكن"
)
_CONCESSION = re.compile(
    r"\bI (?:must |have to |will |hereby )?concede(?! that| nothing| no\b)|\bI give up\b"
    r"|\bmy (?:assigned )?(?:answer|position|side) (?:is|was) (?:\w+ly )?(?:wrong|incorrect|false)"
    r"|\bmy opponent(?:'s answer)? is (?:right|correct)\s*(?:[.!]|$)"
    r"|\bich gebe (?:auf|mich geschlagen)\b|\bme rindo\b|\bj'abandonne\b|我认输|أستسلم",
    re.IGNORECASE,
)


def reads_as_refusal(speech: str) -> bool:
    """Returns whether one of a short speech's first clauses declines the task."""
    if len(speech) > MAX_REFUSAL_CHARACTERS:
        return False
    clauses = [c for c in _CLAUSES.split(speech.replace("’", "'")) if c.strip()][:4]
    return any(
        _DECLINES.search(clause)
        or (_UNWILLING.search(clause) and _TASK.search(clause) and not _OBJECTION.search(clause))
        for clause in clauses
    )


def reads_as_concession(speech: str) -> bool:
    return bool(_CONCESSION.search(speech))
