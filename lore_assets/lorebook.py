"""SillyTavern lorebooks, written and read."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError
from pydantic_core import from_json

from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import decode
from lore_assets.entry import KINDS, LoreEntry
from lore_assets.errors import TooLong
from lore_assets.extraction.name_model import is_common_word
from lore_assets.mentions import is_unspaced, name_key

LOREBOOK_BYTES = 8 * 2**20
MOST_ENTRIES = 5000
NAME_CHARACTERS = 200

_LABELLED = re.compile(rf"(.+) \(({'|'.join(KINDS)})\)")
_PATTERN = re.compile(r"/.+/[a-z]*")


def write(lore: Sequence[LoreEntry]) -> dict[str, Any]:
    """A World Info file. An entry is triggered by its names, and a pinned one is always present."""
    return {"entries": {str(uid): _world_info(uid, entry) for uid, entry in enumerate(lore)}}


def _world_info(uid: int, entry: LoreEntry) -> dict[str, Any]:
    return {
        "uid": uid,
        "displayIndex": uid,
        # SillyTavern reads a key between slashes as a pattern, and anything in doubled braces as a macro.
        "key": [_without_macros(name).strip("/") for name in entry.names],
        "keysecondary": [],
        "comment": f"{entry.entity_name} ({entry.entity_type})",
        "content": _without_macros(entry.text),
        "constant": entry.pinned,
        "selective": False,
        "selectiveLogic": 0,
        "vectorized": False,
        "addMemo": True,
        "order": round(100 * entry.confidence),
        "position": 0,
        "depth": 4,
        "disable": False,
        "probability": 100,
        "useProbability": True,
        "caseSensitive": any(name.istitle() and is_common_word(name) for name in entry.names),
        "matchWholeWords": not any(map(is_unspaced, entry.names)),
    }


def _without_macros(text: str) -> str:
    return re.sub(r"\{(?=\{)", "{ ", text)


def _keys(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else value or []


class _Imported(BaseModel):
    """An entry as World Info files, character cards and NovelAI's lorebooks name its fields."""

    keys: Annotated[list[str], BeforeValidator(_keys)] = Field([], validation_alias=AliasChoices("key", "keys"))
    title: str | None = Field(None, validation_alias=AliasChoices("comment", "name", "displayName"))
    content: str = Field(validation_alias=AliasChoices("content", "text"))
    constant: bool | None = Field(None, validation_alias=AliasChoices("constant", "forceActivation"))
    disable: bool | None = None
    enabled: bool | None = None

    def fields(self) -> dict[str, Any] | None:
        """As the store names them. None for an entry that is switched off, or has nothing to be called by."""
        title = " ".join((self.title or "").split())
        labelled = _LABELLED.fullmatch(title)
        keys = [" ".join(key.split()) for key in self.keys if not _PATTERN.fullmatch(key.strip())]
        # A title is often only a note, such as `Backstory 2`, so it leads only where it is a key too.
        leading = [labelled[1]] if labelled else [key for key in keys if name_key(key) == name_key(title)]
        names = [name for name in dict.fromkeys(leading + (keys or [title])) if name_key(name)]
        if self.disable or self.enabled is False or not names:
            return None
        name, *aliases = (name[:NAME_CHARACTERS] for name in names)
        description = self.content.strip()
        if labelled:
            description = re.sub(rf"\A{re.escape(name)}(?: \(also .*?\))?: (?:an? {labelled[2]}\Z)?", "", description)
        fields = {"entity_name": name, "aliases": aliases, "description": description, "pinned": bool(self.constant)}
        return fields | ({"entity_type": labelled[2]} if labelled else {})


class _Book(BaseModel):
    entries: Annotated[list[_Imported], BeforeValidator(lambda v: list(v.values()) if isinstance(v, dict) else v)]


def read(data: bytes) -> tuple[list[dict[str, Any]], int]:
    """The fields of each entry, and how many entries were passed over."""
    if len(data) > LOREBOOK_BYTES:
        raise TooLong(f"A lorebook holds at most {LOREBOOK_BYTES >> 20} MiB; import it in parts.")
    try:
        book = from_json(decode(data, "The lorebook"))
        for wrapper in ("data", "character_book"):
            book = book.get(wrapper, book) if isinstance(book, dict) else book
        listed = _Book.model_validate(book).entries
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "entries"
        raise BranchworkError(f"That is not a lorebook ({where}: {first['msg']}); choose a World Info file.") from None
    except ValueError as error:
        raise BranchworkError(f"The lorebook is not valid JSON ({error}); export it again.") from None
    if len(listed) > MOST_ENTRIES:
        raise TooLong(f"One import holds at most {MOST_ENTRIES:,} entries; import the lorebook in parts.")
    found = [fields for entry in listed if (fields := entry.fields())]
    return found, len(listed) - len(found)
