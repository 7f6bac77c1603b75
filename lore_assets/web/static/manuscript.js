// Draws the story's lines. Only a window of them is in the page, and it slides as the writer scrolls.

import { $, counted, el, headingOf, on, passage, toast } from "./dom.js";
import { editor, isBeingRevised } from "./editor.js";
import { markNames } from "./lore.js";
import { emit, lineWithId, story, when } from "./story.js";

const WINDOW = 150;
const SLIDE = 50;
const NEAR_EDGE_PX = 700;
const ORIGINS = { suggested: "Suggested", edited: "Suggested, then edited" };
const [list, scroller] = [$("#lines"), $("#scroller")];
let start = 0; // The position in the story of the first line that is drawn.
let drawn = new Map();

const fromBottom = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
export const isAtEnd = () => start + WINDOW >= story.lines.length && fromBottom() < 120;
export const nodeOf = (id) => drawn.get(id)?.node;
export const idOf = (node) => Number(node.closest(".line").dataset.id);

/** Draw the window that begins at `first`, keeping what the writer is looking at in its place on the screen. */
function draw(first = start, { anew = false } = {}) {
  start = Math.max(0, Math.min(first, story.lines.length - WINDOW));
  const nodes = new Map(story.lines.slice(start, start + WINDOW).map((line) => {
    const [old, editing] = [drawn.get(line.id), isBeingRevised(line)];
    const reusable = old?.editing === editing && (editing || (old.line === line && !anew));
    return [line.id, reusable ? old : { line, editing, node: lineNode(line, editing) }];
  }));
  const { top } = scroller.getBoundingClientRect();
  const seen = [...drawn].find(([id, { node }]) => nodes.has(id) && node.getBoundingClientRect().bottom > top);
  const seenAt = seen?.[1].node.getBoundingClientRect().top;
  const focused = document.activeElement.matches(".line") && idOf(document.activeElement);

  for (const [id, { node }] of drawn) if (nodes.get(id)?.node !== node) node.remove();
  // A node that is already in its place is left there, so that a line being revised keeps the cursor.
  let next = list.firstElementChild;
  for (const [id, { node }] of nodes) {
    node.querySelector(".grip").textContent = node.dataset.number = lineWithId(id).line_number;
    if (node === next) next = next.nextElementSibling;
    else list.insertBefore(node, next);
  }
  drawn = nodes;
  $("#title-page").hidden = start > 0;
  $("#blank").hidden = story.lines.length > 0;
  emit("drawn");
  if (seen) scroller.scrollTop += nodeOf(seen[0]).getBoundingClientRect().top - seenAt;
  if (focused) nodeOf(focused)?.focus({ preventScroll: true });
}

function lineNode(line, editing) {
  const grip = el("span.grip", { draggable: !editing, title: "Drag to move", "aria-hidden": true });
  const attributes = { tabindex: -1, "data-id": line.id, "data-origin": line.origin };
  if (editing) return el("div.line.editing", attributes, grip, editor(line));
  return el(`div.line.${line.verified ? "" : "altered"}`, attributes, grip,
    passage(line.text, markNames(line)),
    ORIGINS[line.origin] && el("p.origin", {}, ORIGINS[line.origin]),
    !line.verified && el("p.small", {}, "This line was changed outside the app. Revise it to sign it again."));
}

export function toEnd() {
  draw(story.lines.length);
  scroller.scrollTop = scroller.scrollHeight;
}

/** Bring a line into view, and return its node. */
export function reveal(id, block = "nearest") {
  const far = !nodeOf(id) && story.positions.has(id);
  if (far) draw(story.positions.get(id) - WINDOW / 2);
  nodeOf(id)?.scrollIntoView({ block: far ? "center" : block });
  return nodeOf(id);
}

function drawFrame() {
  const words = story.lines.reduce((sum, line) => sum + (line.words ??= line.text.trim().split(/\s+/).length), 0);
  $("#length").textContent = words ? `${counted(story.lines.length, "line")} · ${counted(words, "word")}` : "";
  const headings = story.lines.filter((line) => headingOf(line.text));
  const places = [["", "☰ Go to…"], [1, "The start"], ...headings.map((line) => [line.line_number, headingOf(line.text).title]), ["end", "The end"]];
  $("#go-to").replaceChildren(...places.map(([value, label]) => el("option", { value }, label)));
}

when("lines", () => {
  const wasAtEnd = !drawn.size || (fromBottom() < 120 && drawn.has(story.lastId) && !document.activeElement.closest(".line"));
  drawFrame();
  if (wasAtEnd) return toEnd();
  const kept = [...drawn.keys()].filter((id) => story.positions.has(id));
  // The window stays with its middle line.
  const middle = Math.floor(kept.length / 2);
  const first = story.positions.get(kept[middle]) - middle;
  draw(Number.isNaN(first) ? start : first);
});
when("lore", () => drawn.size && draw(start, { anew: true }));
when("redraw", () => draw());
when("show-line", (lineNumber) => {
  emit("show-view", "write");
  const node = reveal(story.lines.find((line) => line.line_number >= lineNumber)?.id, "center");
  if (!node) return toast("That line is no longer in the story.");
  node.focus({ preventScroll: true });
  node.classList.add("found");
  node.addEventListener("animationend", () => node.classList.remove("found"), { once: true });
});
on("#scroller", "scroll", () => {
  if (scroller.scrollTop < NEAR_EDGE_PX && start > 0) draw(start - SLIDE);
  else if (fromBottom() < NEAR_EDGE_PX && start + WINDOW < story.lines.length) draw(start + SLIDE);
});
on("#go-to", "change", ({ target }) => {
  if (target.value === "end") toEnd();
  else if (story.lines.length) emit("show-line", Number(target.value));
  target.value = "";
});
