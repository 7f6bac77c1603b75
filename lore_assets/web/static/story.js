// The open story as the server has it, and the calls that change it.

import { request } from "../base.js";

export const story = {
  id: new URLSearchParams(location.search).get("story") ?? "default",
  uid: null,
  deleted: false,
  status: null,
  lines: [],
  positions: new Map(), // Each line's index in `lines`, by its ID.
  lastId: null, // The ID of the line that was last before the latest change.
  lore: [],
};
const MOST_FETCHED_BY_ID = 200;

export const lineWithId = (id) => story.lines[story.positions.get(id)];

const events = new EventTarget();
export const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));
export const when = (name, listener) => events.addEventListener(name, (event) => listener(event.detail));

export function send(method, path, body, signal) {
  const url = new URL(`/api/${path}`, location);
  url.searchParams.set("story_id", story.id);
  if (story.uid) url.searchParams.set("story_uid", story.uid);
  return request(method, url, body, signal);
}

export const call = async (...parts) => (await send(...parts)).json();

/** Make a change, then show the story as it now stands. */
export async function change(...parts) {
  try {
    return await call(...parts);
  } finally {
    await refresh().catch(() => {});
  }
}

/** The story's lines. Only those that are new or have changed are downloaded. */
async function fetchLines() {
  if (!story.lines.length) return call("GET", "story/lines");
  const order = await call("GET", "story/order");
  const stale = order.filter(([id, , stamp, verified]) => lineWithId(id)?.embedding_id !== stamp || (!verified && lineWithId(id).verified));
  if (stale.length > MOST_FETCHED_BY_ID) return call("GET", "story/lines");
  const fetched = stale.length ? await call("GET", `story/lines?${stale.map(([id]) => `ids=${id}`).join("&")}`) : [];
  const fresh = new Map(fetched.map((line) => [line.id, line]));
  return order.flatMap(([id, number]) => {
    const line = fresh.get(id) ?? lineWithId(id);
    return line ? Object.assign(line, { line_number: number }) : [];
  });
}

async function fetchChanges() {
  if (story.deleted) return;
  const [before, status] = [story.status, await call("GET", "story/status")];
  const rewritten = status.revision !== before?.revision;
  const linesChanged = rewritten || status.lines !== story.lines.length;
  const loreChanged = status.lore_revision !== before?.lore_revision;
  const [lines, lore] = await Promise.all([linesChanged && fetchLines(), loreChanged && call("GET", "lore/all")]);
  Object.assign(story, { status, uid: status.uid }, lore && { lore: Object.values(lore).flat() });
  if (lines) {
    Object.assign(story, { lastId: story.lines.at(-1)?.id, lines, positions: new Map(lines.map(({ id }, at) => [id, at])) });
    emit("lines");
  }
  if (lore) emit("lore");
  if (rewritten) emit("rewritten");
  emit("status");
  if (!before) emit("opened");
}

function noticeDeletion(error) {
  if (error.status !== 404) throw error;
  story.deleted = true;
  emit("deleted");
}

let refreshing = Promise.resolve();
export const refresh = () => (refreshing = refreshing.then(fetchChanges, fetchChanges).catch(noticeDeletion));

/** Wire buttons to a long piece of work. They show its progress, whichever page began it, and otherwise what `label` gives. */
export function longWork(buttons, { task, verb, units, label, run }) {
  let asked = false;
  const show = () => {
    const running = asked || story.status.running.includes(task);
    const unit = running && units.findLast((name) => story.status.work[name]);
    const progress = unit ? ` ${story.status.work[unit].done} of ${story.status.work[unit].total} ${unit}` : "";
    for (const button of buttons) {
      Object.assign(button, { textContent: running ? `${verb}…${progress}` : label(), disabled: running || !story.lines.length });
    }
  };
  when("status", show);
  return async () => {
    asked = true;
    show();
    try {
      await run();
    } finally {
      asked = false;
      show();
    }
  };
}
