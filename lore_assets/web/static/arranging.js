// Selecting lines, and what can be done with them by button, key or drag: insert, join, move, delete and undo.

import { chapterAround, idBefore, moveRun, stepRun } from "./chapters.js";
import { $, $$, headingOf, on, toast } from "./dom.js";
import { beginRevision } from "./editor.js";
import { idOf, nodeOf, reveal } from "./manuscript.js";
import { change, emit, lineWithId, story, when } from "./story.js";

let selected = null; // The IDs of the line where the selection began, and of the one that has the focus.
let carried = null; // The same for lines that have been picked up to be moved.
let acting = Promise.resolve();

/** The first and last position of a selection, or null if one of its ends has been deleted. */
const runOf = (ids) => (ids?.every((id) => story.positions.has(id)) ? ids.map((id) => story.positions.get(id)).sort((a, b) => a - b) : null);
const idsOf = (run) => run.map((position) => story.lines[position].id);
const named = (run) => {
  const [first, last] = run.map((position) => story.lines[position].line_number);
  return first === last ? `line ${first}` : `lines ${first}–${last}`;
};

function show() {
  const [run, load] = [runOf(selected), runOf(carried)];
  const within = (some, node) => Boolean(some) && story.positions.get(idOf(node)) >= some[0] && story.positions.get(idOf(node)) <= some[1];
  for (const node of $$(".line")) {
    node.classList.toggle("selected", within(run, node));
    node.classList.toggle("carried", within(load, node));
  }
  $("#line-tools").hidden = !run || Boolean(load);
  $("#move-tools").hidden = !load;
  if (run) $("#selected").textContent = named(run);
  if (load) $("#carried").textContent = `Moving ${named(load)}. Choose a line to put ${load[0] === load[1] ? "it" : "them"} by.`;
  $$('[data-action="revise"], [data-action="join"]').forEach((button) => (button.disabled = run?.[0] !== run?.[1]));
}

function select([anchor, focus = anchor]) {
  selected = [anchor, focus];
  show();
  reveal(focus)?.focus({ preventScroll: true });
}

/** Go to another line. With `extend`, the lines on the way are selected too. */
function goTo(position, extend) {
  const line = story.lines[Math.max(0, position)];
  if (line) select(extend ? [selected[0], line.id] : [line.id]);
  else if (!extend) $("#draft").focus();
}

async function put(after) {
  const moved = carried;
  await moveRun(runOf(moved), after);
  carried = null;
  select(moved);
}

/** Each is given the first and last position of the selection. */
const ACTIONS = {
  revise: ([first]) => beginRevision(story.lines[first]),
  above: ([first]) => emit("insert-after", idBefore(first)),
  below: ([, last]) => emit("insert-after", story.lines[last].id),
  join: async ([first]) => select([(await change("POST", `story/lines/${story.lines[first].id}/join`)).id]),
  up: async (run) => (await stepRun(run, -1), select(selected)),
  down: async (run) => (await stepRun(run, 1), select(selected)),
  chapter: ([first]) => select(idsOf(chapterAround(first)).reverse()),
  carry: () => select((carried = selected)),
  putAbove: ([first]) => carried && put(idBefore(first)),
  putBelow: ([, last]) => carried && put(story.lines[last].id),
  leave() {
    if (!carried) return $("#draft").focus();
    carried = null;
    select(selected);
  },
  async remove(run) {
    const [what, [first, last]] = [named(run), idsOf(run)];
    await change("DELETE", `story/lines/${first}?through_line_id=${last}`);
    toast(`Deleted ${what}. Undo brings ${first === last ? "it" : "them"} back.`, "good");
    goTo(story.lines.length ? Math.min(run[0], story.lines.length - 1) : 0);
  },
};
const KEYS = {
  enter: "revise", i: "below", "shift+i": "above", j: "join", c: "chapter", "alt+arrowup": "up", "alt+arrowdown": "down",
  m: "carry", "mod+x": "carry", "mod+v": "putBelow", "mod+shift+v": "putAbove", escape: "leave", delete: "remove", backspace: "remove",
};

const keyName = (event) =>
  [(event.ctrlKey || event.metaKey) && "mod", event.altKey && "alt", event.shiftKey && "shift", event.key?.toLowerCase()].filter(Boolean).join("+");

/** Actions wait for one another, so that a key that is pressed quickly acts on the story as the last one left it. */
const inTurn = (action) => (acting = acting.then(action, action));
const act = (name) => inTurn(() => runOf(selected) && ACTIONS[name](runOf(selected)));

const reverse = (direction) => inTurn(async () => {
  if (!story.status[direction]) return;
  const { label, line_ids: [first] } = await change("POST", `story/${direction}`, { change_id: story.status[direction].id });
  toast(`${direction === "undo" ? "Undone" : "Redone"}: ${label}`, "good");
  if (first && !$("#write-view").hidden) select([first]);
});

on("#lines", "keydown", (event) => {
  if (!event.target.matches(".line")) return;
  const at = story.positions.get(idOf(event.target));
  const to = !event.altKey && { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: story.lines.length - 1 }[event.key];
  const action = KEYS[keyName(event)];
  if (!action && !Number.isInteger(to)) return;
  event.preventDefault();
  return action ? act(action) : goTo(to, event.shiftKey);
});
on("#lines", "focusin", ({ target }) => {
  if (!target.matches(".line")) selected = null;
  else if (selected?.[1] !== idOf(target)) selected = [idOf(target), idOf(target)];
  show();
});
on("#lines", "mousedown", (event) => {
  if (!event.target.closest(".line:not(.editing)") || !selected) return;
  if (event.shiftKey) event.preventDefault(), select([selected[0], idOf(event.target)]);
  else if (!event.target.matches(".selected .grip")) (selected = [idOf(event.target), idOf(event.target)]), show();
});
on("#lines", "dblclick", ({ target }) => target.closest(".line:not(.editing)") && beginRevision(lineWithId(idOf(target))));
on("#composer", "focusin", () => ((selected = carried = null), show()));
on("[data-action]", "click", ({ currentTarget }) => act(currentTarget.dataset.action));

let dragged = null;
const clearDropMark = () => $$("[data-drop]").forEach((node) => delete node.dataset.drop);
on("#lines", "dragstart", (event) => {
  if (!event.target.matches?.(".grip")) return;
  const [id, node] = [idOf(event.target), event.target.closest(".line")];
  const several = node.matches(".selected") && selected[0] !== selected[1];
  dragged = several ? selected : headingOf(lineWithId(id).text) ? idsOf(chapterAround(story.positions.get(id))).reverse() : [id, id];
  event.dataTransfer.setData("application/x-lore-lines", `${dragged}`);
  event.dataTransfer.setDragImage(node, 0, 0);
});
on("#lines", "dragover", (event) => {
  const node = dragged && event.target.closest(".line");
  if (!node) return;
  event.preventDefault();
  clearDropMark();
  const { top, height } = node.getBoundingClientRect();
  node.dataset.drop = event.clientY < top + height / 2 ? "above" : "below";
});
on("#lines", "drop", (event) => {
  const node = dragged && $("[data-drop]");
  if (!node) return;
  event.preventDefault();
  const [moved, after] = [dragged, node.dataset.drop === "above" ? idBefore(story.positions.get(idOf(node))) : idOf(node)];
  return inTurn(async () => (await moveRun(runOf(moved), after), select(moved)));
});
on("#lines", "dragend", () => ((dragged = null), clearDropMark()));

on("[data-reverse]", "click", ({ currentTarget }) => reverse(currentTarget.dataset.reverse));
on("html", "keydown", (event) => {
  const direction = { "mod+z": "undo", "mod+shift+z": "redo", "mod+y": "redo" }[keyName(event)];
  // In a box that has been typed in, the keys are left to the browser, which undoes the typing.
  if (!direction || $("dialog[open]") || event.target.matches("input, textarea:not([data-untyped])")) return;
  event.preventDefault();
  return reverse(direction);
});

when("drawn", show);
when("select", select);
when("revising", (id) => reveal(id) && nodeOf(id).querySelector("textarea").focus());
when("status", () => {
  for (const button of $$("[data-reverse]")) {
    const next = story.status[button.dataset.reverse];
    Object.assign(button, { disabled: !next, title: next ? `${button.ariaLabel}: ${next.label}` : "" });
  }
});
