"""Find the text that may have been added to a dated note after the note's own date.

Any mention of a later day counts as proof that its sentence, and all that follows it, was written on that day. Text
that could be an addition, and has no readable date, counts as written when its file was last saved: a report under a
label of any wording, a correction of struck-out words, and a sentence that looks back at the note. An addition with
none of these signs is missed.

A later day is taken for a plan in three cases: it is after the file was last saved, its sentence plainly speaks of the
future, or it is in the sentence that opens the note and its clause is not in the past tense. Any other wording is
withheld from a backtest, and is still there for a forecast of today.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

from branchwork_resources.text import sentence_spans, sentences
from psychohistory_assets.cases.periods import MONTH, OPENING, WHEN, YEAR, Period, read_period

_HALF_A_YEAR = timedelta(183)

_ANY_MONTH = MONTH.removesuffix(r"\b\.?")
_MENTION = re.compile(
    rf"(?<![\w.$£€/-])(?:(?P<compact>{YEAR[:-2]}[01]\d[0-3]\d\b|\d\d?-?{_ANY_MONTH}-?(?:20)?\d\d\b)"
    rf"|{WHEN.pattern}|(?P<short>\d\d?/\d\d?\b)|(?P<bare_month>(?-i:(?!ma[ry])){MONTH}))",
    re.IGNORECASE,
)
_BEFORE_A_MONTH = re.compile(
    r"\b(?:in|on|by|of|for|until|from|since|during|early|mid|late|the|its|this)[ -]$", re.IGNORECASE
)
_BEFORE_A_YEAR = re.compile(r"\b(?:in|during|as of|early|mid|late)[ -]$", re.IGNORECASE)
_UPDATE_WORD = (
    r"(?:update[ds]?|edit(?:ed|s)?|added|addendum|amended|revised|corrections?|follow[- ]?ups?|ps|postscript|later"
    r"|outcomes?|(?:result|resolved)(?=[*_]*:)|post[- ]?mortem|(?:in )?hindsight|check-in)(?![a-z])"
)
_UPDATE_LABEL = re.compile(
    rf"(?:^|[\[(])[\s*_>#]*(?:{_UPDATE_WORD}(?:[^:.\])]{{0,30}}[\])*_]*:|\s*[-–—,\]] | ?[(\d]|[*_]*[.!]| to add)"
    r"|p\.s\.)",
    re.IGNORECASE,
)
_LABEL_LINE = re.compile(rf"^[ \t*_>]*{_UPDATE_WORD}[*_]*(?= *$)", re.IGNORECASE | re.MULTILINE)
_NUMBERED_LABEL = re.compile(
    r"\W{0,4}(?:[^\W\d]+[ ,(]+){0,4}\d(?:[\w./-]{3,}|[\w./-]*(?:[ ,]+[\w.]+){1,3})\)? ?[:：|](?!\d)"
)
"""A label that could hold a date in any language or notation, such as "Nachtrag 3. Mai:" or "UPD 11.08:"."""
_ANY_LABEL = re.compile(r"(?:^|[\[(])[\s*_>-]*(?:[\w'’/-]+,? ){0,3}[\w'’/-]+[*_]*[:：][*_]* ")
_QUOTED = re.compile(r'["“][^"”]*["”]')
_HINDSIGHT = re.compile(
    r"~~|\b(?:(?:days?|w(?:ee)?ks?|fortnight|mo(?:nth)?s?|quarters?|seasons?|y(?:ea)?rs?)"
    r" (?:later|on(?=[,:)\]]| [-–—]))"
    r"|(?:since|after) (?:I |we )?(?:writing|wrote|the above|this (?:note|entry|was written))|writing this"
    r"|(?:coming|came|circling|looking|checking) back|re-?reading|revisit\w* this|hindsight|retrospect|turn(?:ed|s) out"
    r"|in the (?:end|event)(?! of| that)|ended up|as it happened|sure enough|(?:we|I) now know|future me|after the fact"
    r"|fast[- ]forward|spoiler|aged (?:well|badly|poorly)|(?:I|this|the above) was (?:wrong|right))\b",
    re.IGNORECASE,
)
"""Struck-out words, or a phrase with which a writer looks back from a later day."""
_ANY_SIGN = re.compile(rf"{_MENTION.pattern}|{_HINDSIGHT.pattern}|{_UPDATE_WORD}|p\.s\.|[:：|]", re.IGNORECASE)
_COLON = re.compile(r"(?:,? (?:at )?\d\d?[:.]\d\d\w*)?[\])*_ ]*(?::|[-–—|] )")
_FUTURE = re.compile(
    r"\b(?:will|won['’]t|\w+['’]ll|shall|would|(?-i:may)|might|could|should|must|ahead of|upcoming|next|resolves?"
    r"|(?:is|are|going|about|likely|unlikely|on track) to|(?:is|are|stays|remains)(?= (?:on|in) \Z)"
    r"|(?:due|set|scheduled|planned|slated|expected|forecast|projected|booked|fixed|confirmed)(?= (?:to|for|on|in|by) )"
    r"|(?:is|are|now) (?:due|scheduled|planned|expected)|(?:target|date)(?= (?:is|of) )"
    r"|deadline|timetable|eta|due|no later than|(?:guided|listed|pencill?ed in)(?= for )|expected(?= around )"
    r"|plans|expects?|aims?|intends?|hopes?|wants?|targets|predicts?|forecasts|(?:promis|pledg|propos|threaten)e?[sd]?"
    r"|(?:agreed|voted|decided|vowed|offered)(?= to )|(?:announced|called|scheduled|set|booked)(?= .* for \Z)"
    r"|(?:postpon|delay|mov|push|extend|reschedul|adjourn|defer|slipp?)\w*(?=(?: .*)? (?:to|until|into) \Z)"
    r"|(?:opens|reopens|starts|begins|expires|meets|votes|runs|runs out|ends|takes place)"
    r"(?= (?:(?:on|in|from|until) )?\Z))\b",
    re.IGNORECASE,
)
_REPORTING = r"said|says?|told|tells?|announce[sd]|confirm(?:s|ed)|report(?:s|ed)|stated|warned|added|wrote"
_CLAUSE_END = re.compile(
    rf"[;:()\[\]–—]|, | - |\b(?:but|after|as|because|since|when|according|following|was|were|had|did|{_REPORTING})\b",
    re.IGNORECASE,
)
_PAST = re.compile(
    rf"\b(?!(?:{_REPORTING})\b)(?:\w{{2,}}[^\We]ed|agreed|was|were|had|did|didn['’]t|has|went|came|took|made|began|won"
    r"|lost|fell|rose|held|left|quit|broke|gave|got|met|ran|saw|sold|struck|shut|withdrew|became"
    r"|burst|sank|blew|hit|fled|chose|drew|threw|beat|bought|paid|sent|found|spoke|shot|stood)\b",
    re.IGNORECASE,
)
_PAST_VERB = re.compile(rf"(?<!\bthe )(?<!\b(?-i:a) )(?<!\b(?:an|as|be) )(?<!\bits ){_PAST.pattern}", re.IGNORECASE)
"""A word in the past tense, other than in "the revised budget", "as planned" or "will be closed"."""
_AND_PAST = re.compile(rf"\b(?:and|so|yet|then) (?:\w+ )?{_PAST_VERB.pattern}", re.IGNORECASE)
_WILL = re.compile(r"will|shall|won['’]t|\w+['’]ll")
_NOT_A_VERB = re.compile(r"ahead of|upcoming|next|deadline|timetable|targets|plans|forecasts|hopes|due", re.IGNORECASE)
_DECIDED = re.compile(r"agreed|voted|decided|proposed|(?:promised|pledged|threatened)(?! to )", re.IGNORECASE)
_NEW_CLAUSE = re.compile(
    r"(?:;|, (?:and|but|so|yet))(?= \S+ \S+ )|\bto(?= [a-z][^,;]* (?:from|until) \Z)|\b[a-z]+ed(?= for \Z)"
)
"""Where the words that govern a date begin: a new clause, "to charge more from" or "approved for"."""
_LOOKING_BACK = re.compile(r"\b(?:as (?:of|at)|since|today|yesterday|ago|just|latest|breaking)\b", re.IGNORECASE)
_BREAK = re.compile(rf"[\n(\[{{<|@–—]| -|(?<!day), (?={_MENTION.pattern})", re.IGNORECASE)
_PRESENT = re.compile(r"\b(?:(?:is|are|has|have)(?: now| not| been| being)* \w+|can|cannot|can['’]t|needs?|plans?)\b")
_LOOKING_AHEAD = re.compile(r"\b(?:for|from|until|till|by|before|through|starting) $|\bto [a-z]|\bplans? ")
_SUBJECT = re.compile(r",? (?:(?:the|an?) )?(?:(?!(?:the|an?|that|he|she|it|they)\b)(?:of the |[\w'’-]+ )){0,5}")


def dated_parts(text: str, written: date, saved: date, *, follows_text: bool = False) -> list[tuple[date, str]]:
    """Split text into parts, each with the day from which it may be read. The days never go backwards.

    The text claims to be from the day `written`, and was last changed on the day `saved` or before. If it
    `follows_text` of the same note, then its first sentence may be an update like any other.
    """
    if not _ANY_SIGN.search(text):
        return [(written, text)]
    found: list[tuple[date, str]] = []
    day, paragraphs = written, list(_paragraphs(text))
    for paragraph in paragraphs:
        start = len(found)
        for sentence, may_be_added in paragraph:
            is_first = not (found or follows_text)
            original = _opening_words(text) if is_first and not may_be_added else ""
            earliest = _earliest_day(sentence, written, saved, original, may_be_update=may_be_added and not is_first)
            before, day = day, max(day, earliest)
            found.append((day, sentence))
        # A date with nothing after it, such as "(Added 12 May)", dates the text before it.
        is_alone = len(paragraph) == 1
        if day > before and _is_only_a_date(sentence) and (not is_alone or paragraph is paragraphs[-1]):
            start = 0 if is_alone else start
            found[start:] = [(day, sentence) for _, sentence in found[start:]]
    days = dict.fromkeys(day for day, _ in found)
    return [(day, " ".join(sentence for its_day, sentence in found if its_day == day)) for day in days]


def known_on(day: date, text: str) -> str:
    """Return the start of a text, cutting off anything that may have been added after `day`."""
    parts = dated_parts(text, day, date.today(), follows_text=True)
    return "".join(part for its_day, part in parts if its_day == day)


def opens_with_a_plan(line: str) -> bool:
    """Return whether the line is like "On 1 December the bridge will reopen", whose date is not its own."""
    first = next(iter(sentences(line)), "")
    mention = WHEN.match(first, OPENING.match(first).end())  # type: ignore[union-attr]
    return bool(mention and mention.start() and not _is_label(mention) and _is_plan(mention))


def is_update_label(heading: str) -> bool:
    """Return whether a heading, such as "Update" or "Postscript", announces text that was added later."""
    return bool(_UPDATE_LABEL.match(f"{heading}:"))


def _paragraphs(text: str) -> Iterator[list[tuple[str, bool]]]:
    """Yield each paragraph's sentences, each with whether its form suggests that it was added later.

    Wrapped lines are joined, but a line that opens with a label starts a sentence.
    """
    for paragraph in re.split(r"\n\s*\n", _LABEL_LINE.sub(r"\n\g<0>:", text)):
        joined = re.sub(r"\n(?![>@]|(?:[^a-z\s][^\n]{0,60}|\w+)(?:[:：|] | [-–—] ))", " ", paragraph)
        found = [
            (sentence, _may_be_an_addition(sentence) or bool(_NUMBERED_LABEL.match(joined, start)))
            for start, end in sentence_spans(joined)
            if (sentence := joined[start:end].strip())
        ]
        if found:
            yield found


def _may_be_an_addition(sentence: str) -> bool:
    """Return whether a sentence is labelled as an update, looks back, or reports the past under any label at all."""
    label = _ANY_LABEL.search(sentence)
    reports_under_label = label and _PAST_VERB.search(sentence, label.end()) and not _PAST.search(label[0])
    return bool(_UPDATE_LABEL.search(sentence) or _HINDSIGHT.search(_QUOTED.sub("", sentence)) or reports_under_label)


def _opening_words(text: str) -> str:
    """Return the start of a note, up to the first place where something could have been appended to it."""
    return _BREAK.split(text.strip(), maxsplit=1)[0]


def _earliest_day(sentence: str, written: date, saved: date, original: str, *, may_be_update: bool) -> date:
    """Return the first day from which the sentence may be read. It starts with `original`, which is no addition."""
    days, is_dated = [written], False
    for mention in _MENTION.finditer(sentence):
        is_label = _is_label(mention)
        if not (period := _period(mention, written, saved, is_label=is_label)):
            continue
        is_dated |= is_label
        if period.first > saved:
            # That day had not come, so this is a plan, unless it reads as news and the file's date is wrong.
            days += [period.last] if is_label and (_UPDATE_LABEL.search(sentence) or _PAST.search(sentence)) else []
        elif is_label or (period.first > written and not (_is_original(mention, original) or _is_plan(mention))):
            days.append(min(period.last, saved))
    return max(*days, saved) if may_be_update and not is_dated else max(days)


def _is_original(mention: re.Match[str], original: str) -> bool:
    """Return whether the date is in the note's opening words, and nothing from its own clause on looks back.

    An earlier clause may be in the past tense, as in "The grant came through; the ship sails on 2 November".
    """
    if mention.end() > len(original) + 1:
        return False
    start = max((found.end() for found in _NEW_CLAUSE.finditer(mention.string[: mention.start()])), default=0)
    rest = mention.string[start:]
    is_report = start and re.search(rf"\b(?:{_REPORTING})\b", rest)
    return not (is_report or _PAST.search(rest) or _LOOKING_BACK.search(rest))


def _is_label(mention: re.Match[str]) -> bool:
    """Return whether the date says when its text was written, as in "Call on 3 May: ..." or "Updated 3 May"."""
    before = mention.string[: mention.start()][-200:]
    after_update_word = re.search(rf"\b{_UPDATE_WORD}[\s,:(*_–—-]*(?:on |in |as of )?(?:\w+day,? )?$", before, re.I)
    has_colon = _COLON.match(mention.string, mention.end()) and not mention.groupdict().get("bare_month")
    return bool(after_update_word or (has_colon and not _FUTURE.search(before)))


def _is_only_a_date(sentence: str) -> bool:
    """Return whether a sentence is a date with at most three words before it, or a stamp such as "Last edited"."""
    if re.match(r"\W*last (?:edited|updated|modified|changed|saved|revised)\b", sentence, re.IGNORECASE):
        return True
    *before, last = re.findall(r"\w+|:", _MENTION.sub(" DATE ", sentence)) or [""]
    return last == "DATE" and len(before) <= 3


def _is_plan(mention: re.Match[str]) -> bool:
    """Return whether a word for the future governs the date, and the sentence does not go on to say what happened."""
    before, after = mention.string[: mention.start()][-400:], mention.string[mention.end() :][:400]
    before = re.sub(r"(?:\w+day,? |(?:early|mid|late)[ -])$", "", before)
    if _PAST_VERB.search(after.split(" will ")[0]):
        return False
    if any(map(_governs_the_date, _FUTURE.finditer(before))):
        return True
    if _FUTURE.search(before) and not re.search(rf"{_PAST.pattern}|\b(?:{_REPORTING})\b|[(–—]| - ", before, re.I):
        return True
    # The present tense speaks of the future in "tickets are on sale for 8 June", but not in "she is sacked on 8 June".
    for verb in _PRESENT.finditer(before):
        is_one_clause = not (_CLAUSE_END.search(before, verb.end()) or _PAST.search(before, verb.end()))
        if is_one_clause and _LOOKING_AHEAD.search(before, verb.start()):
            return True
    if not (later_word := _FUTURE.search(after)):
        return False
    subject = after[: later_word.start()]
    opening = f"{before}{subject.lstrip(',')}"
    return bool(_SUBJECT.fullmatch(subject)) and not (_PAST_VERB.search(opening) or _CLAUSE_END.search(opening))


def _governs_the_date(word: re.Match[str]) -> bool:
    """Return whether a word for the future applies to the date that follows its text, and no past tense could.

    It does not in "the bridge reopened ahead of schedule on", nor surely in "they voted to sack her on".
    """
    earlier, between = word.string[: word.start()], word.string[word.end() :]
    if _CLAUSE_END.search(between):
        return False
    if _WILL.fullmatch(word[0]):
        return not _AND_PAST.search(between)
    if _PAST_VERB.search(between) or earlier.lower().endswith(" as "):
        return False
    if _DECIDED.match(word[0] + between) and not re.search(r"\b(?:has|have) (?:\w+ )?$", earlier):
        return not between.endswith((" on ", " in "))
    if _NOT_A_VERB.fullmatch(word[0]) and not between.startswith((" is ", " of ", " to ", " for ")):
        return not _PAST_VERB.search(re.split(r"[;:,]", earlier)[-1])
    return True


def _period(mention: re.Match[str], written: date, saved: date, *, is_label: bool) -> Period | None:
    """Return the days that a mention means, or None if it is only a number or a name.

    Without a year, a label means the next such day, and any other mention means the nearest. Of the two readings
    of 01/02/2024, the later is taken.
    """
    before, said = mention.string[: mention.start()][-20:], mention[0].rstrip(".")
    if (mention["only_year"] and not _BEFORE_A_YEAR.search(before)) or before.lower().endswith("last "):
        return None
    if mention["bare_month"] and not (_BEFORE_A_MONTH.search(before) or (is_label and before)):
        return None
    has_year, readings = mention["numeric"] or mention["compact"] or re.search(YEAR, said), []
    for year in [""] if has_year else range(written.year - 1, written.year + 2):
        for day_first in (True, False) if mention["numeric"] or mention["short"] else (None,):
            with suppress(ValueError):
                readings.append(read_period(f"{said}{'/' if mention['short'] else ' '}{year}", day_first))
    if not has_year:
        nearest = written + _HALF_A_YEAR
        horizon = max(nearest, min(written + timedelta(335), saved)) if is_label else nearest
        readings = [period for period in readings if period.first <= horizon]
    return max(readings, key=lambda period: period.last, default=None)
