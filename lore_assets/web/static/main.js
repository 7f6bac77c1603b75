// The frame of the page: views, the story menu, health and keys.

import "./arranging.js";
import "./composer.js";
import { showOutline, showVersions } from "./versions.js";
import { $, $$, ask, counted, el, on, reporting, toast } from "./dom.js";
import { showLore } from "./lore.js";
import { openSearch } from "./search.js";
import { call, change, emit, refresh, send, story, when } from "./story.js";
import { forget } from "./unsigned.js";

const VIEWS = { write: () => $("#draft").focus(), lore: showLore, outline: showOutline, versions: showVersions };
const UNTITLED = "Untitled story";
const REFRESH_MS = 2500;
const HEALTH_MS = 30000;
const menu = $("#story-menu");
let view;
let trouble = "";

const storyUrl = (id) => `/?story=${encodeURIComponent(id)}`;
const titleOf = (file) => file.name.replace(/\.\w+$/, "").replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());

function showView(name) {
  if (!Object.hasOwn(VIEWS, name)) name = "write";
  if (name === view) return;
  if (view) location.hash = name;
  view = name;
  for (const other of Object.keys(VIEWS)) {
    $(`#${other}-view`).hidden = other !== name;
    $(`nav a[href="#${other}"]`).ariaCurrent = other === name ? "page" : null;
  }
  reporting(VIEWS[name])();
}

function showHealth(problem = trouble) {
  if (story.deleted) return $("#health").replaceChildren();
  const indexing = story.status?.unindexed > 20 ? `Indexing ${counted(story.status.unindexed, "passage")}` : "";
  Object.assign($("#health"), { textContent: problem || indexing, className: problem ? "badge warn" : "badge" });
}

async function checkHealth() {
  const health = await (await fetch("/health")).json();
  const away = [!health.model_ok && "model", !health.milvus_connected && "search index"].filter(Boolean);
  trouble = !health.database_ok ? "Lines cannot be saved; is the disk full?" : away.length ? `No ${away.join(" or ")}; your lines still save` : "";
  showHealth();
}

async function repeat(action, interval) {
  if (!document.hidden) await action().catch(() => showHealth("Not connected"));
  setTimeout(repeat, interval, action, interval);
}

/** An address that names no story opens the first that is in use. The default story always exists, but may be blank. */
async function chooseStory() {
  if (new URLSearchParams(location.search).has("story")) return;
  const used = (await call("GET", "stories")).find(({ id, title, lines }) => id !== story.id || lines || title !== UNTITLED);
  if (!used || used.id === story.id) return;
  story.id = used.id;
  history.replaceState(null, "", storyUrl(used.id) + location.hash);
}

async function download(path) {
  const response = await send("GET", path);
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("UTF-8''")[1]);
  const href = URL.createObjectURL(await response.blob());
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

on("#story-menu", "toggle", async () => {
  if (!menu.open) return;
  $("#story-list").replaceChildren(...(await call("GET", "stories")).map(({ id, title, lines }) =>
    el("a", { href: storyUrl(id), ...(id === story.id && { "aria-current": "page" }) }, title, el("span.count", {}, counted(lines, "line")))));
});
on("#new-story", "click", async () => {
  const title = await ask("What is the new story called?", "Start", "");
  if (title) location.href = storyUrl((await call("POST", "stories", { title })).id);
});
on("#rename-story", "click", async () => {
  const title = await ask("What is this story called?", "Rename", story.status.title);
  if (title) await change("PATCH", `stories/${story.id}`, { title });
});
on("#delete-story", "click", async () => {
  if (!(await ask(`Delete “${story.status.title}” for good, with its lore and versions?`, "Delete"))) return;
  await call("DELETE", `stories/${story.id}`);
  forget();
  location.href = "/";
});
on("[data-export]", "click", (event) => download(event.currentTarget.dataset.export));
on("[data-import]", "click", () => $("#file").click());
on("#file", "change", async ({ target }) => {
  const [file] = target.files;
  target.value = "";
  if (story.lines.length && !(await ask(`Add ${file.name} to the end of “${story.status.title}”?`, "Add"))) return;
  const { lines, notes_left_out: notes } = await change("POST", "story/import", file);
  if (story.status.title === UNTITLED) await change("PATCH", `stories/${story.id}`, { title: titleOf(file) }).catch(() => {});
  const rest = notes ? ` Left out ${counted(notes, "note or struck-through passage", "notes or struck-through passages")}.` : "";
  toast(`Imported ${counted(lines, "line")}.${rest} Update the lore to meet the cast.`, notes ? "warn" : "good");
});
on("#import-lorebook", "click", () => $("#lorebook-file").click());
on("#lorebook-file", "change", async ({ target }) => {
  const [file] = target.files;
  target.value = "";
  const { entries, passed_over: passedOver } = await change("POST", "lore/import", file);
  const rest = passedOver ? ` Passed over ${passedOver} switched off or unnamed.` : "";
  toast(`Imported ${counted(entries, "entry", "entries")}.${rest}`, "good");
});
on("[data-close]", "click", (event) => event.target.closest("dialog").close());
on("#search-dialog", "click", ({ target }) => target.tagName === "DIALOG" && target.close());

document.addEventListener("click", ({ target }) => target.closest("#story-menu summary") || (menu.open = false));
document.addEventListener("keydown", (event) => {
  const numbered = event.altKey && !event.ctrlKey && Object.keys(VIEWS)[event.code.match(/^Digit(\d)$/)?.[1] - 1];
  if (event.key === "Escape") menu.open = false;
  else if (event.key === "k" && (event.ctrlKey || event.metaKey)) event.preventDefault(), reporting(openSearch)();
  // On a Mac, Option and a digit types a character, such as # or £.
  else if (numbered && (/\d/.test(event.key) || !event.target.matches("input, textarea"))) event.preventDefault(), showView(numbered);
});
addEventListener("hashchange", () => showView(location.hash.slice(1)));
when("show-view", showView);
when("opened", () => {
  showView(location.hash.slice(1));
  emit("resumed");
});
when("deleted", () => {
  $$("main, .bar nav, #open-search").forEach((node) => (node.hidden = true));
  $("#deleted").hidden = false;
  document.title = "Deleted · Lore";
  showHealth();
});
when("status", () => {
  const { title } = story.status;
  if ($("#title").textContent !== title) $("#title").textContent = $("#story-name").textContent = title;
  document.title = `${title} · Lore`;
  showHealth();
});

const apple = /Mac|iP/.test(navigator.platform);
for (const key of $$("[data-keys]")) {
  key.textContent = key.dataset.keys.replace("Mod+", apple ? "⌘" : "Ctrl+").replace("Alt+", apple ? "⌥" : "Alt+");
}
await chooseStory().then(refresh).catch((error) => toast(error.message));
repeat(refresh, REFRESH_MS);
repeat(checkHealth, HEALTH_MS);
