"""The bodies that clients send, and how a request names its story."""

from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StringConstraints

from lore_assets.entry import Kind
from lore_assets.store import stories
from lore_assets.store.lines import LINE_CHARACTERS
from lore_assets.store.passages import ContentType
from lore_assets.web.studio import Studio

LARGEST_ID = 2**63 - 1


def _validate_name(name: str) -> str:
    if not any(map(str.isalnum, name)):
        raise ValueError("a name needs a letter or a digit")
    return " ".join(name.split())


Id = Annotated[int, Field(ge=0, le=LARGEST_ID)]
PathId = Annotated[int, Path(ge=0, le=LARGEST_ID)]
Label = Annotated[str, StringConstraints(max_length=200)]
Name = Annotated[Label, AfterValidator(_validate_name)]
Prompt = Annotated[str, StringConstraints(max_length=10_000)]
Text = Annotated[str, StringConstraints(min_length=0)]
"""Any constraint makes pydantic refuse a string that is not valid Unicode."""
Description = Annotated[str, StringConstraints(max_length=5000, strip_whitespace=True)]
Aliases = Annotated[list[Name], Field(max_length=50)]
Blank = BeforeValidator(lambda value: value or None)


class Body(BaseModel):
    story_id: Label | None = None


class Suggest(Body):
    user_prompt: Prompt
    user_id: Label | None = None
    draft: Text = ""
    after_line_id: Id | None = None


class Edit(Body):
    final_text: Text
    llm_proposed: Text | None = None
    user_id: Label | None = None
    context_used: list[Any] | None = None
    request_id: Label | None = None
    after_line_id: Id | None = None


class Move(BaseModel):
    after_line_id: Id
    through_line_id: Id | None = None


class Reverse(Body):
    change_id: Id | None = None


class Rename(BaseModel):
    name: Name
    forms: Annotated[dict[Label, Name], Field(max_length=200)] = {}
    line_ids: list[Id] | None = None
    preview: bool = False


class Revise(BaseModel):
    final_text: Text
    signature: Label | None = None


class Verify(BaseModel):
    signature: Label | None = None


class Canonicalize(Body):
    line_ids: Annotated[list[Id] | None, Blank] = None
    title: Label | None = None


class Extract(Body):
    line_ids: list[Id] | None = None
    wait: bool = False


class Check(Body):
    line_ids: list[Id] | None = None
    text: Annotated[str, StringConstraints(max_length=LINE_CHARACTERS)] | None = None
    after_line_id: Id | None = None
    wait: bool = True


class Dismiss(Body):
    statement: Text
    fact: Text


class Retrieve(Body):
    query: Annotated[Prompt, StringConstraints(min_length=1)]
    top_k: int = Field(default=5, ge=1, le=100)
    content_type: Annotated[ContentType | None, Blank] = None


class Titled(BaseModel):
    title: Name


class EntryChanges(BaseModel):
    name: Name | None = None
    kind: Kind | None = None
    description: Description | None = None
    aliases: Aliases | None = None
    pinned: bool | None = None
    merge: bool = False

    def fields(self) -> dict[str, Any]:
        """Return the fields that were sent, under the names that the store uses."""
        stored = {"name": "entity_name", "kind": "entity_type"}
        sent = self.model_dump(exclude_none=True, exclude={"story_id", "merge"})
        return {stored.get(name, name): value for name, value in sent.items()}


class NewEntry(EntryChanges, Body):
    name: Name
    kind: Kind


async def _studio(request: Request) -> Studio:
    """Return the app's shared state: its database, models and background work."""
    return request.app.state.studio


CurrentStudio = Annotated[Studio, Depends(_studio)]


async def _requested_story_id(
    request: Request,
    studio: CurrentStudio,
    story_id: Annotated[Label | None, Query()] = None,
    story_uid: Annotated[Label | None, Query()] = None,
) -> str:
    """Return the ID of the story that the query or the JSON body names, or else of the default story.

    A page sends `story_uid` too, so that it cannot write into a later story of the same name.
    """
    if story_id is None and request.scope["route"].body_field:
        try:
            story_id = Body.model_validate(await request.json()).story_id
        except ValueError:
            story_id = None  # The route's own validation reports a body that is not valid.

    def check() -> str:
        """Return the requested story's ID, after checking that it exists and is the story that the client means."""
        with studio.database.read() as db:
            story = stories.get(db, story_id or stories.DEFAULT)
            stories.require(db, story.id, story_uid or story.uid)
            return story.id

    return await studio.run("saving", check)


StoryId = Annotated[str, Depends(_requested_story_id)]
