"""Take a story's text apart: headings, sentences, speeches, content words and pieces of a given size."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from branchwork_resources.text import sentence_spans as spans_by_row
from branchwork_resources.text import stem, word_set, words

T = TypeVar("T")

SCENE_BREAK = "* * *"
FUNCTION_WORDS = word_set(
    """a about above across after again against ah all almost along already also although always am among an and another
    any anyone anything are around as at away back be because been before behind being below beneath beside between
    beyond both but by can cannot could d did didn do does doesn don down during each either else enough even ever every
    everybody everyone everything few for from had has have he her here hers herself him himself his how however i if in
    indeed inside instead into is isn it its itself just ll m many may maybe me meanwhile might more most much must my
    myself near neither never next no nobody none nor not nothing now o of off oh on once one only onto or other our out
    outside over own past perhaps please quite rather re s same shall she should since so some somebody someone
    something sometimes somewhere soon still such t than that the their them themselves then there these they this those
    though three through thus till to today together tomorrow tonight too toward towards two under unless until up upon
    us ve very was wasn we well were what whatever when whenever where whether which while who whoever whom whose why
    will with within without won would yes yesterday yet you your yourself"""
)

_HEADING = re.compile(r"#{1,6} +(\S[^\n]*)")
QUOTATION_MARKS = "\"'“”‘’„‚«»‹›「」『』〝〞＂"
"""Most of these open a speech in one language and close it in another."""
_CLOSERS = QUOTATION_MARKS + ")）*_ \xa0\u202f"
_CLITIC = re.compile(r"(?:n't|'s|'d|'ll|'re|'ve|'m)$")
_SPEECH = re.compile(
    r"“[^”]*”?|\"[^\"]*\"?|«[^»]*»?|(?<!\w)[‘'](?=\w).*?(?:(?<=\W)[’']|$)"
    r"|„[^“”\"]*[“”\"]?|‚[^‘’]*[‘’]?|»[^«»]*[«»]?|›[^‹›]*[‹›]?|‹[^›]*›?|「[^」]*」?|『[^』]*』?|(?<!\S)”\w[^”]*”?"
)


def heading(text: str) -> str | None:
    """Return the title of a line that is a Markdown heading, or None for any other line."""
    match = _HEADING.fullmatch(text.strip())
    return match[1] if match else None


def is_prose(text: str) -> bool:
    """Return whether a line is a paragraph, and not a heading or a scene break."""
    return heading(text) is None and any(map(str.isalnum, text))


def content_words(text: str) -> list[str]:
    """Return a text's words in lower case, without function words such as `the` and `was`."""
    bare = (_CLITIC.sub("", word) for word in words(text) if not word.endswith("n't"))
    return [word for word in bare if word not in FUNCTION_WORDS]


def content_stems(text: str) -> list[str]:
    """Return the stems of a text's content words."""
    return [stem(word) for word in content_words(text)]


def sentence_spans(line: str) -> list[tuple[int, int]]:
    """Return where each sentence of a line starts and ends. A line break within it, as in verse, ends none."""
    return spans_by_row(line.replace("\n", " "))


def sentences(line: str) -> list[str]:
    """Return a line's sentences, without the space around them."""
    return [line[start:end].strip() for start, end in sentence_spans(line)]


def speeches(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each stretch of text between quotation marks."""
    return [match.span() for match in _SPEECH.finditer(text)]


def narration(text: str) -> str:
    """Return the text with spaces in place of its speeches, so that positions in it stay the same."""
    return _SPEECH.sub(lambda speech: " " * len(speech[0]), text)


def ends_sentence(text: str) -> bool:
    """Return whether a text ends with a full stop or the like, before any closing quotation marks."""
    return text.rstrip().rstrip(_CLOSERS).endswith(tuple(".!?…。！？؟।"))


def joined(texts: Iterable[str]) -> str:
    """Run texts together into one paragraph, with a space between them unless the script uses none."""
    first, *others = [text.strip() for text in texts] or [""]
    for text in others:
        first += text if first.endswith(tuple("。！？」』，、")) else f" {text}"
    return first


def whole_sentences(text: str, most: int) -> str:
    """Return a reply's first sentences. One that was cut off is left out, unless it is the only one."""
    kept = [text[start:end] for start, end in sentence_spans(text)[:most]]
    if len(kept) > 1 and not ends_sentence(kept[-1]):
        kept.pop()
    return "".join(kept).strip()


def pack(items: Iterable[T], size: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """Yield runs of neighbouring items whose sizes add up to at most `limit`. A larger item stands alone."""
    run: list[T] = []
    total = 0
    for item in items:
        needed = size(item)
        if run and total + needed > limit:
            yield run
            run, total = [], 0
        run.append(item)
        total += needed
    if run:
        yield run


def split(text: str, limit: int, size: Callable[[str], int] = len) -> list[str]:
    """Cut a text into pieces of at most about `limit` in size, between sentences if possible. Nothing is lost."""
    if size(text) <= limit:
        return [text]
    pieces = []
    for sentence in (text[start:end] for start, end in spans_by_row(text)):
        width = max(1, len(sentence) * limit // max(1, size(sentence)))
        pieces += textwrap.wrap(sentence, width, expand_tabs=False, replace_whitespace=False, drop_whitespace=False)
    return ["".join(run) for run in pack(pieces, size, limit)]
