"""Has the model write one world. Each step is a conversation of its own, so a draft is one trace of many branches."""

from typing import Any, Literal

import verifiers.v1 as vf
from openai import AsyncOpenAI

from branchwork_resources.models.language import Request, Sampling, dialects
from sweepweave_assets.generation.modes import rules_text, step_request, world_text
from sweepweave_assets.generation.whole_file import unfenced, whole_file_messages
from sweepweave_assets.story import Draft
from sweepweave_env.taskset import StoryworldData

CUT_OFF = "a reply was cut off"


class WritingHarnessConfig(vf.HarnessConfig):
    grammar: Literal["none", "vllm", "llamacpp", "openai"] = "none"
    """The kind of server, to have it enforce each step's form. With none, the prompt spells the form out."""


class WritingHarness(vf.Harness[WritingHarnessConfig]):
    """Runs one episode, in which the model under test writes one world."""

    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: vf.ModelContext,
        trace: vf.Trace,
        runtime: vf.Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: vf.TaskData,
    ) -> vf.ProgramResult:
        """Write the task's world through verifiers' endpoint, and leave it and any failure in the trace."""
        assert isinstance(data, StoryworldData)
        write = self._draft if data.mode == "draft" else self._whole_file
        async with AsyncOpenAI(base_url=endpoint, api_key=secret, timeout=None, max_retries=0) as client:
            trace.info["world"], trace.info["failure"] = await write(client, ctx.model, data)
        return vf.ProgramResult(0, "", "")

    async def _draft(self, client: AsyncOpenAI, model: str, data: StoryworldData) -> tuple[str | None, str | None]:
        """Write a world step by step, and return its file or else the reason that it failed."""
        draft = Draft(data.world_config, rules=rules_text(data.rules, data.world_config))
        while steps := draft.pending():
            for step in steps:
                request = step_request(step, Sampling(), data.world_config.seed)
                draft.replies[step.id], failure = await self._ask(client, model, request)
                if failure:
                    return None, failure
        return world_text(draft.story), None

    async def _whole_file(self, client: AsyncOpenAI, model: str, data: StoryworldData) -> tuple[str | None, str | None]:
        """Ask for a world as one JSON file, and return it with any failure."""
        text, failure = await self._ask(
            client,
            model,
            Request(whole_file_messages(data.world_config, "", rules_text(data.rules, data.world_config))),
        )
        return unfenced(text) or None, failure

    async def _ask(self, client: AsyncOpenAI, model: str, request: Request) -> tuple[str, str | None]:
        """Send one request to the model, and return its text, with a failure if it was cut off."""
        grammar = self.config.grammar
        dialect: dialects.Dialect = "openai" if grammar == "none" else grammar
        without = {"json_schema"} if grammar == "none" else set()
        body: dict[str, Any] = dialects.request_body(request, dialect, model, without)
        # The rollouts of a group must differ.
        del body["seed"]
        completion = await client.chat.completions.create(model=model, messages=body.pop("messages"), extra_body=body)
        choice = completion.choices[0]
        text = dialects.reply_text(request, choice.message.content or "")
        return text, CUT_OFF if choice.finish_reason == "length" else None
