"""Write SillyTavern lorebooks, and read lorebooks and character cards."""

import base64
import re
import struct
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError
from pydantic_core import from_json

from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import decode
from lore_assets.entry import KINDS, LoreEntry
from lore_assets.errors import TooLong
from lore_assets.extraction import lexicon, people
from lore_assets.mentions import is_unspaced, name_key
from lore_assets.name_model import NameModel

LOREBOOK_BYTES = 8 * 2**20
MOST_ENTRIES = 5000
NAME_CHARACTERS = 200

_LABELLED = re.compile(rf"(.+) \(({'|'.join(KINDS)})\)")
_PATTERN = re.compile(r"/.+/[a-z]*")
_CHARACTER_MACRO = re.compile(r"\{\{char\}\}|<(?:bot|char)>", re.IGNORECASE)
_USER_MACRO = re.compile(r"\{\{user\}\}|<user>", re.IGNORECASE)
_PNG = b"\x89PNG\r\n\x1a\n"


def write(lore: Sequence[LoreEntry], model: NameModel) -> dict[str, Any]:
    """Return the lore as a World Info file. An entry is triggered by its names, and a pinned one is always present."""
    return {"entries": {str(uid): _world_info_entry(uid, entry, model) for uid, entry in enumerate(lore)}}


def _world_info_entry(uid: int, entry: LoreEntry, model: NameModel) -> dict[str, Any]:
    """Convert a lore entry to an entry of a SillyTavern lorebook (World Info)."""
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
        "caseSensitive": any(name.istitle() and model.is_common_word(name) for name in entry.names),
        "matchWholeWords": not any(map(is_unspaced, entry.names)),
    }


def _without_macros(text: str) -> str:
    """Break up `{{`, which SillyTavern would read as the start of a macro."""
    return re.sub(r"\{(?=\{)", "{ ", text)


def _split_keys(value: Any) -> Any:
    """Read an entry's keywords, given as a list or as one string with commas."""
    return value.split(",") if isinstance(value, str) else value or []


class _Imported(BaseModel):
    """An entry as World Info files, character cards and NovelAI's lorebooks name its fields."""

    keys: Annotated[list[str], BeforeValidator(_split_keys)] = Field([], validation_alias=AliasChoices("key", "keys"))
    title: str | None = Field(None, validation_alias=AliasChoices("comment", "name", "displayName"))
    content: str = Field(validation_alias=AliasChoices("content", "text"))
    constant: bool | None = Field(None, validation_alias=AliasChoices("constant", "forceActivation"))
    disable: bool | None = None
    enabled: bool | None = None

    def fields(self) -> dict[str, Any] | None:
        """Return the entry's fields under the store's names, or None if it is switched off or has no name."""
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
        return fields | ({"entity_type": labelled[2]} if labelled else {"likely_type": _likely_kind(name)})


def _likely_kind(name: str) -> str:
    """Guess the kind of an entry from its name alone, since lorebooks do not say."""
    parts = people.parse(name)
    if parts.titles or (name[0].isupper() and people.sex_of(parts.words[0])):
        return "character"
    return lexicon.NOUNS.get(parts.words[-1], "item")


class _Book(BaseModel):
    entries: Annotated[list[_Imported], BeforeValidator(lambda v: list(v.values()) if isinstance(v, dict) else v)]


class _Card(BaseModel):
    """A character card of version 1, 2 or 3. Its greetings and example chats are not lore, and are not read."""

    name: str = Field(validation_alias=AliasChoices("name", "char_name"))
    nickname: str | None = None
    description: str | None = Field(None, validation_alias=AliasChoices("description", "char_persona"))
    personality: str | None = None
    character_book: _Book | None = None

    def entries(self) -> list[_Imported]:
        """Return an entry for the character and those of its lorebook, with `{{char}}` and `{{user}}` filled in."""
        name = " ".join(self.name.split())
        told = self.description or "", f"Personality: {self.personality}" if self.personality else ""
        character = {"key": [name, self.nickname or ""], "comment": f"{name} (character)", "content": "\n".join(told)}
        found = [_Imported.model_validate(character), *(self.character_book.entries if self.character_book else ())]
        for entry in found:
            entry.keys = [
                _CHARACTER_MACRO.sub(lambda _: name, key) for key in entry.keys if not _USER_MACRO.search(key)
            ]
            entry.content = _USER_MACRO.sub("the player", _CHARACTER_MACRO.sub(lambda _: name, entry.content))
        return found


def read(data: bytes) -> tuple[list[dict[str, Any]], int]:
    """Read a lorebook or a character card. Return the fields of each entry, and how many entries were skipped."""
    if len(data) > LOREBOOK_BYTES:
        raise TooLong(f"A lorebook holds at most {LOREBOOK_BYTES >> 20} MiB; import it in parts.")
    try:
        listed = _parse_entries(
            from_json(decode(_card_in_png(data) if data.startswith(_PNG) else data, "The lorebook"))
        )
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "entries"
        remedy = "choose a World Info file or a character card"
        raise BranchworkError(f"That is not a lorebook ({where}: {first['msg']}); {remedy}.") from None
    except ValueError as error:
        raise BranchworkError(f"The lorebook is not valid JSON ({error}); export it again.") from None
    if len(listed) > MOST_ENTRIES:
        raise TooLong(f"One import holds at most {MOST_ENTRIES:,} entries; import the lorebook in parts.")
    found = [fields for entry in listed if (fields := entry.fields())]
    return found, len(listed) - len(found)


def _parse_entries(content: Any) -> list[_Imported]:
    """Return the entries in the JSON of a lorebook or a character card."""
    if isinstance(content, dict):
        content = content.get("data", content)
    if isinstance(content, dict) and "entries" not in content and content.keys() & {"name", "char_name"}:
        return _Card.model_validate(content).entries()
    return _Book.model_validate(
        content.get("character_book", content) if isinstance(content, dict) else content
    ).entries


def _card_in_png(image: bytes) -> bytes:
    """Return the JSON that a character card's image holds, in base64, in a text chunk named `ccv3` or `chara`."""
    texts, at = {}, len(_PNG)
    while at + 8 <= len(image):
        length, kind = struct.unpack_from(">I4s", image, at)
        if kind == b"tEXt":
            name, _, text = image[at + 8 : at + 8 + length].partition(b"\0")
            texts[name.lower()] = text
        at += length + 12
    if card := texts.get(b"ccv3") or texts.get(b"chara"):
        return base64.b64decode(card)
    raise BranchworkError("The image holds no character card; download the card again, or export it as JSON.")
