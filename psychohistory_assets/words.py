"""Pick out the words that carry an event's meaning. The lists are English."""

import re

from branchwork_resources.text import stem, word_set
from psychohistory_assets.cases.case import wording

FUNCTION_WORDS = word_set("""
    a an the and but of to in on at by for from with as into onto over under about after before amid during despite
    following regarding concerning around between among through against than that this these those there here it its
    he him his she her they them their we our you your who whom whose which what when where while is are was were be
    been being has have had having do does did will would shall s so then also up out off now
""")


def content_words(text: str) -> list[str]:
    """Return the text's words in lower case, without function words such as "the" and "will"."""
    return [word for word in wording(text).split() if word not in FUNCTION_WORDS and word[0].isalnum()]


def stems(text: str) -> set[str]:
    """Return the stems of the text's content words."""
    return {stem(word) for word in content_words(text)}


def without_names(text: str) -> str:
    """Remove the capitalised words, unless the text is a headline that capitalises nearly all of them."""
    if not _is_sentence_case(text):
        return text.lower()
    return " ".join(word for word in text.split() if not word[0].isupper())


def main_verb(headline: str) -> str:
    """Guess a headline's verb: its first word in lower case that ends in -s or -ed."""
    found = (word for word in re.findall(r"(?<=\s)[a-z]+(?:s|ed)\b", headline) if content_words(word))
    return next(found, "")


def _is_sentence_case(text: str) -> bool:
    """Return whether a text has ordinary lower-case words, unlike a headline that capitalises each one."""
    return re.search(r"\s[a-z]{4}", text) is not None
