// What the model makes of the whole story: the outline and the canonical versions.

import { drawChapters } from "./chapters.js";
import { $, counted, el, excerpt, on, passage } from "./dom.js";
import { call, change, emit, longWork, story, when } from "./story.js";

export async function showOutline() {
  drawChapters();
  const rows = (await call("GET", "story/summaries")).map(({ first_line: first, last_line: last, text }) =>
    el("div.summary", {},
      el("button.quiet", { onclick: () => emit("show-line", first) }, first === last ? `Line ${first}` : `Lines ${first}–${last}`),
      el("p.prose", {}, text)));
  const nothing = "Every ten lines get a summary, which helps the model to recall what happened long ago.";
  $("#summaries").replaceChildren(...(rows.length ? rows : [el("p.blank", {}, nothing)]));
}

/** The version laid over the writer's lines. */
async function changes(id) {
  const pieces = await call("GET", `story/canonical/${id}/diff`);
  return el("p.passage", {}, pieces.map(({ change: what, text }) => (what === "kept" ? text : el(what === "added" ? "ins" : "del", {}, text))));
}

export async function showVersions(chosen) {
  const versions = await call("GET", "story/canonical");
  chosen ??= versions[0]?.id;
  $("#version-list").replaceChildren(...versions.map((version) => {
    const made = new Date(version.finalized_at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const row = excerpt(`Version ${version.version}`, made, () => showVersions(version.id));
    row.setAttribute("aria-current", version.id === chosen);
    return row;
  }));
  if (!chosen) return $("#version").replaceChildren(el("p.blank", {}, "There is no canonical version yet."));
  const version = await call("GET", `story/canonical/${chosen}`);
  const facts = [`Version ${version.version}`, `from ${counted(version.original_lines_count, "line")}`];
  if (version.parts_as_written) {
    facts.push(`${version.parts_as_written} of ${counted(version.parts, "part")} left in your words, where the model strayed`);
  }
  const download = el("a", { href: `/api/story/canonical/${chosen}/export` }, "Markdown");
  const finished = () => version.full_text.split(/\n\s*\n/).map((text) => passage(text));
  const body = el("div", {}, finished());
  const toggle = async ({ target }) => {
    const shown = target.ariaPressed !== "true";
    body.replaceChildren(...(shown ? [await changes(chosen)] : finished()));
    Object.assign(target, { ariaPressed: shown, textContent: shown ? "Hide changes" : "Show changes" });
  };
  $("#version").replaceChildren(
    el("header", {},
      el("h1", {}, version.title),
      el("p.muted.small", {}, `${facts.join(" · ")} · `, download),
      el("p", {}, el("button.small", { "aria-pressed": false, onclick: toggle }, "Show changes"))),
    body,
  );
}

on("#summarise", "click", longWork([$("#summarise")], {
  task: "summaries",
  verb: "Summarising",
  units: ["summaries"],
  label: () => (story.status.summaries_due ? `Write ${counted(story.status.summaries_due, "summary", "summaries")}` : "Update outline"),
  run: () => change("POST", "story/summarize", {}),
}));
on("#canonicalize", "click", longWork([$("#canonicalize")], {
  task: "version",
  verb: "Polishing",
  units: ["parts"],
  label: () => "Make a canonical version",
  run: async () => showVersions((await change("POST", "story/canonicalize", {})).id),
}));

when("lines", () => $("#outline-view").hidden || showOutline());

let due;
let polishing = false;
when("status", () => {
  if (due !== (due = story.status.summaries_due) && !$("#outline-view").hidden) showOutline();
  const finished = polishing && !story.status.running.includes("version");
  polishing = story.status.running.includes("version");
  if (finished && !$("#versions-view").hidden) showVersions();
});
