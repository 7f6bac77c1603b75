// The lore: its cards, its editor, and its names where the story mentions them.

import { $, $$, ask, counted, el, excerpt, isSubmit, on, toast } from "./dom.js";
import { openRename } from "./rename.js";
import { call, change, emit, longWork, story, when } from "./story.js";
import { unsigned } from "./unsigned.js";

const KINDS = ["character", "location", "event", "item"];
const SCENE_LINES = 8;
const SOURCES_SHOWN = 100;
const [dialog, form] = [$("#entry-dialog"), $("#entry-form")];
const fields = form.elements;
let byName = new Map();
let namePattern = null;
let editing = null;

const namesOf = (entry) => [entry.name, ...entry.aliases];

function learnNames() {
  byName = new Map(story.lore.flatMap((entry) => namesOf(entry).map((name) => [name, entry])));
  const names = [...byName.keys()].sort((a, b) => b.length - a.length);
  const patterns = names.map((name) => {
    const escaped = name.replace(/[.*+?^${}()|[\]\\/]/g, "\\$&");
    // Scripts without capitals join a name to its neighbours.
    return /\p{Lo}/u.test(name) ? escaped : `(?<![\\p{LC}\\p{N}])${escaped}(?![\\p{LC}\\p{N}])`;
  });
  namePattern = names.length ? new RegExp(`(${patterns.join("|")})`, "u") : null;
}

/** A decorator for one passage, which underlines the first mention of each entry that cites the line. */
export function markNames(line) {
  const marked = new Set();
  return (text) => (namePattern ? text.split(namePattern) : [text]).map((run, position) => {
    const entry = position % 2 && byName.get(run);
    if (!entry || marked.has(entry) || (run === run.toLowerCase() && !entry.source_lines.includes(line.id))) return run;
    marked.add(entry);
    return el(`span.name.${entry.kind}`, { title: entry.description, onclick: () => open(entry) }, run);
  });
}

/** Go to where a search hit or an excerpt came from. */
export function showSource({ entry_id: entryId, line_number: lineNumber, content_type: type }) {
  const entry = story.lore.find((other) => other.id === entryId);
  if (entry) open(entry);
  else if (lineNumber) emit("show-line", lineNumber);
  else if (type === "summary") emit("show-view", "outline");
}

/** A strip that stands for the whole story, marked where the entry is mentioned. */
function presence(entry) {
  const { positions } = story;
  const [strip, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  const marks = new Set(entry.source_lines.filter((id) => positions.has(id)).map((id) => Math.floor((200 * (positions.get(id) + 0.5)) / positions.size)));
  path.setAttribute("d", [...marks].map((x) => `M${x + 0.5} 0v10`).join(""));
  const attributes = { class: "presence", viewBox: "0 0 200 10", preserveAspectRatio: "none", "aria-hidden": true };
  for (const pair of Object.entries(attributes)) strip.setAttribute(...pair);
  strip.append(path);
  return strip;
}

function card(entry) {
  const pin = async () => {
    await change("PATCH", `lore/entries/${entry.id}`, { pinned: !entry.pinned });
    $(`[data-entry="${entry.id}"] .pin`)?.focus();
  };
  const cited = entry.source_lines.length;
  return el(`article.card.entry.${entry.kind}`, { "data-entry": entry.id },
    el("h3", {}, el("button", { onclick: () => open(entry) }, entry.name)),
    el("button.quiet.pin", { "aria-pressed": entry.pinned, onclick: pin }, entry.pinned ? "Pinned" : "Pin"),
    entry.aliases.length > 0 && el("p.muted.small", {}, `also ${entry.aliases.join(", ")}`),
    el("p.description", {}, entry.description),
    presence(entry),
    el("footer", {},
      el("span", {}, cited ? `in ${counted(cited, "line")}` : "not yet in the story", entry.edited && " · edited by you"),
      cited > 0 && el("span", {}, `${Math.round(100 * entry.confidence)}% confidence`)));
}

function drawCards() {
  const wanted = $("#lore-filter").value.trim().toLowerCase();
  const matching = story.lore.filter((entry) => [...namesOf(entry), entry.description].join(" ").toLowerCase().includes(wanted));
  const groups = KINDS.flatMap((kind) => {
    const entries = matching.filter((entry) => entry.kind === kind);
    const heading = el("h2.kind-heading", {}, `${kind}s `, el("span.count", {}, `${entries.length}`));
    return entries.length ? [heading, el("div.entries", {}, entries.map((entry) => card(entry)))] : [];
  });
  const nothing = wanted ? "No entry matches." : "The people, places, events and things of your story gather here as you write.";
  $("#lore-groups").replaceChildren(...(groups.length ? groups : [el("p.blank", {}, nothing)]));
}

function drawScene() {
  const end = unsigned.after === null ? story.lines.length : (story.positions.get(unsigned.after) ?? 0) + 1;
  const latest = new Set(story.lines.slice(Math.max(0, end - SCENE_LINES), end).map((line) => line.id));
  const present = story.lore.filter((entry) => entry.pinned || entry.source_lines.some((id) => latest.has(id)));
  const rows = present.map((entry) => excerpt(entry.name, entry.description, () => open(entry), entry.kind));
  $("#scene").replaceChildren(...(rows.length ? rows : [el("p.muted.small", {}, "Lore that the latest lines mention appears here.")]));
}

function sources(entry) {
  const cited = new Set(entry.source_lines);
  const lines = story.lines.filter((line) => cited.has(line.id));
  const rows = lines.slice(0, SOURCES_SHOWN).map(({ text, line_number: number }) => {
    const at = namesOf(entry).map((name) => text.indexOf(name)).find((index) => index >= 0) ?? 0;
    const shown = at > 80 ? `…${text.slice(text.indexOf(" ", at - 70) + 1)}` : text;
    return excerpt(`${number}`, shown.slice(0, 400), () => (dialog.close(), emit("show-line", number)), entry.kind);
  });
  const heading = `Mentioned in ${counted(lines.length, "line")}${lines.length > rows.length ? `; the first ${rows.length}` : ""}`;
  return rows.length ? [el("p.muted.small", {}, heading), ...rows] : [];
}

function open(entry) {
  editing = entry;
  form.reset();
  if (entry) for (const name of ["name", "kind", "description"]) fields[name].value = entry[name];
  fields.aliases.value = entry?.aliases.join(", ") ?? "";
  fields.pinned.checked = entry?.pinned ?? false;
  $("#entry-sources").replaceChildren(...(entry ? sources(entry) : []));
  $("#delete-entry").hidden = $("#rename-entry").hidden = !entry;
  $("#entry-problem").hidden = true;
  dialog.showModal();
}

/** Save an entry. If it has another entry's name, ask before merging the two. */
async function save(method, path, values) {
  try {
    return await change(method, path, values);
  } catch (error) {
    if (error.status !== 409) throw error;
    if (!(await ask(`${error.message.split(";")[0]}. Merge ${editing?.name ?? values.name} with it?`, "Merge"))) throw error;
    return change(method, path, { ...values, merge: true });
  }
}

async function drawDeleted() {
  const deleted = await call("GET", "lore/deleted");
  $("#deleted-entries").hidden = !deleted.length;
  $("#deleted-entries summary").textContent = counted(deleted.length, "deleted entry", "deleted entries");
  $("#deleted-list").replaceChildren(...deleted.map((entry) => el("div.row", {},
    el("span", {}, namesOf(entry).join(", ")), el("span.count", {}, entry.kind),
    el("button.small", { "aria-label": `Restore ${entry.name}`, onclick: () => change("POST", `lore/entries/${entry.id}/restore`) }, "Restore"))));
}

export function showLore() {
  drawCards();
  return drawDeleted();
}

on("#entry-form", "submit", async (event) => {
  event.preventDefault();
  const values = {
    name: fields.name.value,
    kind: fields.kind.value,
    description: fields.description.value,
    aliases: fields.aliases.value.split(",").map((alias) => alias.trim()).filter(Boolean),
    pinned: fields.pinned.checked,
  };
  // Only what the writer changed is sent, so that extraction may go on improving the rest.
  const changed = Object.entries(values).filter(([name, value]) => `${value}` !== `${editing?.[name]}`);
  try {
    await (editing ? save("PATCH", `lore/entries/${editing.id}`, Object.fromEntries(changed)) : save("POST", "lore/entries", values));
    dialog.close();
  } catch (error) {
    Object.assign($("#entry-problem"), { textContent: error.message, hidden: false });
  }
});
on("#entry-form", "keydown", (event) => isSubmit(event) && form.requestSubmit());
on("#delete-entry", "click", async () => {
  dialog.close();
  await change("DELETE", `lore/entries/${editing.id}`);
  toast(`Deleted ${editing.name}. You can restore it at the foot of the Lore view.`, "good");
});
on("#rename-entry", "click", () => (dialog.close(), openRename(editing, fields.name.value)));
on("#add-entry", "click", () => open(null));
on("#lore-filter", "input", drawCards);
on("[data-update-lore]", "click", longWork($$("[data-update-lore]"), {
  task: "lore",
  verb: "Reading",
  units: ["lines"],
  label: () => (story.status.unread_lines ? `Update lore from ${counted(story.status.unread_lines, "new line")}` : "Update lore"),
  run: async () => {
    const { total_entries: total } = await change("POST", "lore/extract", {});
    toast(`The lore is up to date, with ${counted(total, "entry", "entries")}.`, "good");
  },
}));
when("lore", () => {
  learnNames();
  drawScene();
  $("#lore-count").textContent = story.lore.length || "";
  if (!$("#lore-view").hidden) showLore().catch(() => {});
});
when("lines", drawScene);
when("place", drawScene);
when("status", () => {
  const { running, problems, descriptions_due: due } = story.status;
  const describing = running.includes("descriptions") && due ? `Describing ${counted(due, "entry", "entries")}…` : "";
  const problem =
    (problems.descriptions && `The names are listed, but not yet described. ${problems.descriptions}`) ||
    (problems.names && `Some kinds and aliases are still guesses. ${problems.names}`);
  Object.assign($("#describing"), { textContent: problem || describing, className: problem ? "notice warn" : "muted small", hidden: !problem && !describing });
});
