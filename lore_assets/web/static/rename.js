// Renaming an entry throughout the story, with a preview of every line that would change.

import { $, $$, counted, el, on, reporting, toast } from "./dom.js";
import { call, change } from "./story.js";

const PAGE = 200;
const AROUND = 6;
const NAME_LENGTHS = [1, 2, 3, 4, 5, 6];
const SKIPS = NAME_LENGTHS.flatMap((x) => NAME_LENGTHS.map((y) => [x, y])).sort((p, q) => p[0] + p[1] - q[0] - q[1]);
const [dialog, input] = [$("#rename-dialog"), $("#new-name")];
let entry, timer;
let forms = {}; // The writer's own choices for what the aliases become.
let plan = null;
let skipped = new Set();
let asked = 0;

export function openRename(chosen, name = chosen.name) {
  [entry, forms, skipped, input.value] = [chosen, {}, new Set(), name];
  $("#rename-title").textContent = `Rename ${entry.name} throughout`;
  $("#rename-forms").replaceChildren(...entry.aliases.map((alias) => el("label", {}, `${alias} becomes`,
    el("input", { "data-alias": alias, maxlength: 200, oninput: ({ target }) => ((forms[alias] = target.value), previewSoon()) }))));
  dialog.showModal();
  input.select();
  return preview();
}

/** The words that change in a line, old and new, with a few words around them. */
function difference({ before, after }) {
  const [old, next] = [before, after].map((text) => text.split(/(?<=\s)/));
  const nodes = [];
  for (let [a, b, same] = [0, 0, []]; a <= old.length; ) {
    if (a < old.length && old[a] === next[b]) {
      same.push(old[a++]), b++;
      continue;
    }
    const [head, tail] = [nodes.length ? AROUND : 0, a < old.length ? AROUND : 0];
    nodes.push(same.length > head + tail ? `${same.slice(0, head).join("")}… ${same.slice(same.length - tail).join("")}` : same.join(""));
    if (a === old.length) break;
    // A name may change its number of words, so look for the nearest place where the two texts agree again.
    const [x, y] = SKIPS.find(([p, q]) => old[a + p] === next[b + q]) ?? [old.length - a, next.length - b];
    nodes.push(el("del", {}, old.slice(a, a + x).join("")), el("ins", {}, next.slice(b, b + y).join("")));
    [a, b, same] = [Math.min(a + x, old.length), b + y, []];
  }
  return nodes;
}

function showCount() {
  const lines = plan ? plan.lines.length - plan.lines.filter(({ id }) => skipped.has(id)).length : 0;
  const differs = plan && Object.entries(plan.forms).some(([old, next]) => old !== next);
  Object.assign($("#rename-now"), { disabled: !differs, textContent: lines ? `Rename in ${counted(lines, "line")}` : "Rename" });
}

function showLines(from) {
  const rows = plan.lines.slice(from, from + PAGE).map((line) => {
    const box = el("input", { type: "checkbox", onchange: () => (skipped[box.checked ? "delete" : "add"](line.id), showCount()) });
    box.checked = !skipped.has(line.id);
    return el("label.check.renamed", {}, box, el("b", {}, `${line.line_number}`), el("span", {}, difference(line)));
  });
  const left = plan.lines.length - from - PAGE;
  const more = el("button.quiet", { type: "button", onclick: () => (more.remove(), showLines(from + PAGE)) }, `Show more of the other ${left}`);
  $("#rename-lines").append(...rows, left > 0 ? more : "");
}

async function preview() {
  const mine = ++asked;
  const reply = await call("POST", `lore/entries/${entry.id}/rename`, { name: input.value, forms, preview: true }).catch((error) => error);
  if (mine !== asked) return;
  plan = reply instanceof Error ? null : reply;
  Object.assign($("#rename-problem"), { textContent: reply.message ?? "", hidden: Boolean(plan) || !input.value.trim() });
  $("#rename-lines").replaceChildren();
  showCount();
  if (!plan) return;
  for (const box of $$("[data-alias]")) if (!(box.dataset.alias in forms)) box.value = plan.forms[box.dataset.alias];
  showLines(0);
}

function previewSoon() {
  [plan, asked] = [null, asked + 1];
  showCount();
  clearTimeout(timer);
  timer = setTimeout(reporting(preview), 300);
}

on("#new-name", "input", previewSoon);
on("#rename-form", "submit", async (event) => {
  event.preventDefault();
  const lineIds = plan.lines.map(({ id }) => id).filter((id) => !skipped.has(id));
  dialog.close();
  const done = await change("POST", `lore/entries/${entry.id}/rename`, { name: input.value, forms, line_ids: lineIds });
  toast(`Renamed ${entry.name} to ${done.entry.name} in ${counted(done.lines.length, "line")}.`, "good");
});
