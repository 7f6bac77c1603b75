// The margin's list of what the model was given for a suggestion.

import { $, counted, el, excerpt } from "./dom.js";
import { showSource } from "./lore.js";
import { when } from "./story.js";

export function showContext({ context_used: excerpts, context_budget: budget, pins_left_out: leftOut = [], pins_withheld: withheld = [], prompt }) {
  const groups = [
    ["lore", "Lore", excerpts.filter((item) => item.entry_id)],
    ["related", "From earlier in the story", excerpts.filter((item) => !item.entry_id && item.reason === "related")],
    ["recent", "The lines before", excerpts.filter((item) => item.reason === "recent")],
    ["following", "The lines after", excerpts.filter((item) => item.reason === "following")],
  ].filter(([, , items]) => items.length);
  const tokens = (items) => items.reduce((sum, item) => sum + item.tokens, 0);
  const label = (item) => (item.entry_id ? item.reason : item.line_number?.toString() ?? (item.reason === "recent" ? "draft" : "summary"));
  $("#given").hidden = false;
  $("#left-out").hidden = !leftOut.length;
  $("#left-out").textContent = `There was no room for the pinned lore of ${leftOut.join(", ")}. Shorten or unpin some entries.`;
  $("#withheld").hidden = !withheld.length;
  $("#withheld").textContent = `Pinned, but not given, since the reader meets them only later: ${withheld.join(", ")}.`;
  $("#spent").textContent = `${tokens(excerpts).toLocaleString()} of ${counted(budget, "token")}`;
  $("#meter").replaceChildren(...groups.map(([name, , items]) => {
    const share = el(`span.given-${name}`);
    share.style.width = `${(100 * tokens(items)) / budget}%`;
    return share;
  }));
  $("#excerpts").replaceChildren(...groups.map(([name, title, items]) =>
    el(`div.given-${name}`, {}, el("h3", {}, title), items.map((item) => excerpt(label(item), item.text, () => showSource(item))))));
  $("#prompt").textContent = prompt.map(({ role, content }) => `[${role}]\n${content}`).join("\n\n");
}

when("rewritten", () => ($("#given").hidden = true));
