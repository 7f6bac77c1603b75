import pytest
from hypothesis import given
from hypothesis import strategies as st

from branchwork_resources import text


@pytest.mark.parametrize(
    "expected",
    [
        "Mr. Fenwick rowed. |“Stop!” cried Odile. |“Why?” |He rowed on.",
        '"Go home. Now," she said. |Dr. Vane met J. R. Smith of the U.S. Army. |So did I. |Then no.',
        "*Run.* |She ran. |_Why?_ |😀 It was 3.5 miles.",
        "A title\n\n|A line\n|The end.",
        "他说：“走吧。”|她没有动。|雨下着！",
        "यह घर है। |هل أنت هنا؟ |민수는 갔다. |비가 왔다.",
    ],
)
def test_text_is_split_into_sentences(expected):
    assert text.sentences(expected.replace("|", "")) == [part.strip() for part in expected.split("|")]


@given(st.text('ab C.!”“"*\n\r。😀é\ud800', max_size=200))
def test_sentences_cover_the_text(given_text):
    spans = text.sentence_spans(given_text)
    assert "".join(given_text[start:end] for start, end in spans) == given_text
    assert all(start < end for start, end in spans)


def test_words_and_where_they_are():
    line = "😀 Odile’s _well-known_ 1,000 Cafe\u0301s: ภาษาไทย 没有"
    assert text.words(line) == ["odile's", "well", "known", "1,000", "cafés", "ภาษา", "ไทย", "没有"]
    assert [line[start:end] for start, end in text.word_spans(line)][:3] == ["Odile’s", "well", "known"]


@pytest.mark.parametrize("forms", ["resigns Resigned resigning", "Odile Odile’s", "книга книги книгой"])
def test_forms_of_a_word_share_a_stem(forms):
    assert len(set(text.stems(forms))) == 1
