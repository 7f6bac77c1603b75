import sys
from types import ModuleType

import pytest

from branchwork_resources import digest

CODE = '"""About."""\n\nLIMIT = 3\n"""Why."""\n\n\ndef f(x):\n    """What."""\n    return x + LIMIT  # How.\n'


@pytest.fixture
def version(tmp_path):
    def package(name, files):
        for file, text in files.items():
            (tmp_path / name / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / file).write_text(text)
        module = ModuleType(name)
        module.__path__ = [str(tmp_path / name)]
        digest._canonical.cache_clear()
        return module

    def version(code):
        return digest.source_digest(package("stage", {"below/part.py": code}))

    version.package = package
    return version


def test_a_version_follows_code_in_sub_packages_and_not_its_comments(version):
    assert version(CODE) == version("LIMIT=3\ndef f(x): return (x+LIMIT)")
    assert version(CODE) != version(CODE.replace("3", "4"))


def test_the_shared_text_code_and_its_libraries_count_where_they_are_used(version, monkeypatch):
    def versions(stemmer, release):
        text = version.package("text", {"stems.py": stemmer})
        text.LIBRARIES = ("stemmer",)
        monkeypatch.setitem(sys.modules, "branchwork_resources.text", text)
        monkeypatch.setattr(digest.metadata, "version", lambda _name: release)
        return version("from branchwork_resources.text import stem"), version(CODE)

    using, other = zip(versions("A = 1", "1.0"), versions("A = 2", "1.0"), versions("A = 2", "1.1"), strict=True)
    assert (len(set(using)), len(set(other))) == (3, 1)
