// Chapters, which are runs of lines that start at a heading, and the outline's list of them.

import { $, counted, el, headingOf } from "./dom.js";
import { change, emit, story } from "./story.js";

const levelAt = (position) => headingOf(story.lines[position].text)?.level ?? Infinity;

/** The ID after which something goes in order to stand at this position. Zero is the start of the story. */
export const idBefore = (position) => story.lines[position - 1]?.id ?? 0;

/** The first and last position of the chapter that holds a line. It runs to the next heading of its level or above. */
export function chapterAround(position) {
  let [first, last] = [position, position];
  while (first > 0 && levelAt(first) === Infinity) first--;
  const level = Math.min(levelAt(first), 6);
  while (last + 1 < story.lines.length && levelAt(last + 1) > level) last++;
  return [first, last];
}

/** Where a run of lines goes when moved one step up or down, or null at the edge. A chapter passes a whole chapter. */
function stepFrom([first, last], step) {
  let neighbour = step < 0 ? first - 1 : last + 1;
  if (!story.lines[neighbour]) return null;
  if (levelAt(first) < Infinity && `${chapterAround(first)}` === `${[first, last]}`) {
    const next = () => (step < 0 ? neighbour : neighbour + 1);
    while (story.lines[neighbour + step] && levelAt(next()) > levelAt(first)) neighbour += step;
  }
  return idBefore(step < 0 ? neighbour : neighbour + 1);
}

export const moveRun = ([first, last], after) =>
  change("POST", `story/lines/${story.lines[first].id}/move`, { through_line_id: story.lines[last].id, after_line_id: after });

export async function stepRun(run, step) {
  const after = stepFrom(run, step);
  if (after !== null) await moveRun(run, after);
}

export function drawChapters() {
  const rows = story.lines.flatMap((line, position) => {
    const heading = headingOf(line.text);
    if (!heading) return [];
    const run = chapterAround(position);
    const words = story.lines.slice(run[0] + 1, run[1] + 1).reduce((sum, other) => sum + other.words, 0);
    const mover = (step, arrow, way) => el("button.quiet", {
      "aria-label": `Move ${heading.title} ${way}`,
      "data-step": `${line.id} ${step}`,
      onclick: async () => (await stepRun(run, step), $(`[data-step="${line.id} ${step}"]`)?.focus()),
    }, arrow);
    return el("div.chapter", {},
      el("button.quiet.name-of", { onclick: () => emit("show-line", line.line_number) }, heading.title),
      el("span.count", {}, counted(words, "word")), mover(-1, "↑", "up"), mover(1, "↓", "down"));
  });
  $("#chapters").replaceChildren(...rows);
}
