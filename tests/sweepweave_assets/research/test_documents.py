import json
import textwrap

import pytest

from branchwork_resources.errors import BranchworkError
from sweepweave_assets.research import documents
from sweepweave_assets.research.documents import PASSAGE_CHARACTERS, list_files, read_passages

PARAGRAPHS = [" ".join(f"Sentence {n} of paragraph {p} is about the café." for n in range(p + 2)) for p in range(30)]
TEXT = "\n\n".join(PARAGRAPHS)


@pytest.fixture
def passages(tmp_path):
    def read(content, name="notes.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_passages(tmp_path / name))

    return read


def test_passages_are_whole_sentences_and_lose_nothing(passages):
    found = passages(TEXT)
    assert " ".join(found) == " ".join(PARAGRAPHS)
    assert all(len(text) <= PASSAGE_CHARACTERS and text.endswith("café.") for text in found)
    assert passages(f"# Cafés\n\n{PARAGRAPHS[-1]}", "notes.md")[0].startswith("# Cafés Sentence 0")


def test_how_a_file_was_saved_makes_no_difference(passages):
    wrapped = "\n \n\n".join(textwrap.fill(paragraph, 60) for paragraph in PARAGRAPHS)
    assert passages("\ufeff" + wrapped.replace("\n", "\r\n")) == passages(TEXT)
    assert passages(TEXT.encode("cp1252")) == passages(TEXT.encode("utf-16")) == passages(TEXT)
    for record in ({"id": 1, "Text": TEXT}, {"content": TEXT}, TEXT):
        assert passages(f'\n{json.dumps(record)}\r\n{{"text": null}}\n\n', "notes.JSONL") == passages(TEXT)


@pytest.mark.parametrize("text", [TEXT, TEXT.replace("\n\n", " "), "字" * 5000])
def test_a_file_is_read_in_blocks_with_nothing_lost(passages, monkeypatch, text):
    monkeypatch.setattr(documents, "_BLOCK", 2000)
    assert "".join("".join(passages(text)).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0", "a.txt is not text"),
        ("a.jsonl", '"one"\n{"text": "tw', "line 2 is not valid JSON"),
        ("a.jsonl", '{"title": "one"}', "line 1 has no text"),
        ("a.jsonl", '{"text": "\\ud83d"}', "not text"),
        ("a.jsonl", json.dumps("x" * 200), "line 1 is longer than 100"),
    ],
)
def test_a_bad_file_is_named(passages, monkeypatch, name, content, message):
    monkeypatch.setattr(documents, "LINE_LIMIT", 100)
    with pytest.raises(BranchworkError, match=message):
        passages(content, name)


def test_hidden_files_are_skipped_and_other_kinds_are_listed(tmp_path):
    for name in ("a.MD", "deep/b.txt", "c.pdf", "._a.md", ".git/d.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list_files(tmp_path) == ([tmp_path / "a.MD", tmp_path / "deep/b.txt"], [tmp_path / "c.pdf"])
    with pytest.raises(BranchworkError, match="is not a folder"):
        list_files(tmp_path / "missing")
