// Searching the story, its lore and its summaries.

import { $, el, excerpt, on, reporting } from "./dom.js";
import { showSource } from "./lore.js";
import { call, when } from "./story.js";

const [dialog, input] = [$("#search-dialog"), $("#query")];
const FARTHEST = 1.5; // Passages at a greater distance from the query have nothing to do with it.
let timer, searching;

export function openSearch() {
  if (!$("dialog[open]")) dialog.showModal();
  input.select();
  return search();
}

/** A search that is still waiting is dropped. A browser has six connections, and saving a line needs one of them. */
async function search() {
  searching?.abort();
  const { signal } = (searching = new AbortController());
  const query = input.value.trim();
  let results = [];
  try {
    if (query) ({ results } = await call("POST", "context/retrieve", { query, top_k: 8 }, signal));
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  if (signal.aborted || query !== input.value.trim()) return;
  const worded = results.filter((hit) => hit.has_words);
  const rows = [...worded, ...results.filter((hit) => !hit.has_words && hit.distance < FARTHEST)].map((hit) => {
    const kind = hit.content_type.replace("lore_", "");
    const label = hit.line_number ? `Line ${hit.line_number}` : kind;
    return excerpt(label, hit.text, () => (dialog.close(), showSource(hit)), hit.entry_id ? kind : "");
  });
  const lack = rows.length ? "No passage has all of those words. These are the closest in meaning." : `Nothing in the story matches “${query}”.`;
  $("#hits").replaceChildren(...(query && !worded.length ? [el("p.muted.small", { role: "status" }, lack)] : []), ...rows);
}

on("#open-search", "click", openSearch);
// No hit may outlast the words that it quotes.
for (const change of ["rewritten", "lore"]) {
  when(change, reporting(() => (dialog.open ? search() : $("#hits").replaceChildren())));
}
on("#search-form", "submit", (event) => (event.preventDefault(), search()));
on("#query", "input", () => {
  clearTimeout(timer);
  timer = setTimeout(reporting(search), 250);
});
on("#search-form", "keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const stops = [input, ...$("#hits").querySelectorAll("button")];
  stops[stops.indexOf(document.activeElement) + step]?.focus();
});
