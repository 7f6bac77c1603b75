// Work that is not yet signed, which outlasts a reload and the tab itself.
//
// Each tab writes a slot of its own in localStorage, so no tab overwrites another's. A new tab takes over the newest slot
// whose tab has closed. Over plain HTTP there are no locks to tell that by, so a tab whose slot is taken writes it again.
// Slots are named by the story's uid, which no later story shares.

import { call, refresh, story, when } from "./story.js";

const PREFIX = "lore-unsigned:";

/** `crypto.randomUUID` is missing on a page that is served over plain HTTP. */
export const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export const unsigned = { draft: "", wish: "", after: null, accepted: [], proposal: null, offers: [], requestId: randomId(), revisions: {} };
let slot = null;
const inUse = new Set((await navigator.locks?.query())?.held.map(({ name }) => name));

const slotsOf = (storage, uid = "") => Object.keys(storage).filter((key) => key.startsWith(PREFIX + uid));

export function keep() {
  if (!slot) return;
  const record = JSON.stringify({ ...unsigned, slot, at: Date.now() });
  sessionStorage.setItem(PREFIX + story.uid, record);
  if ((unsigned.draft + unsigned.wish).trim() || Object.keys(unsigned.revisions).length) localStorage.setItem(slot, record);
  else localStorage.removeItem(slot);
}

export function forget() {
  slot = null;
  for (const storage of [localStorage, sessionStorage]) slotsOf(storage, story.uid).forEach((key) => storage.removeItem(key));
}

/** Release 0.1.1 kept one draft for each story ID. */
function takeOlderDraft() {
  const keys = [`lore-draft:${story.id}`, `lore-proposal:${story.id}`];
  const [draft, proposal] = keys.map((key) => localStorage.getItem(key));
  keys.forEach((key) => localStorage.removeItem(key));
  return draft ? { draft, proposal: JSON.parse(proposal) } : {};
}

/** Slots that were there before the list was asked for belong to a listed story, or to a deleted one. */
async function sweep() {
  const slots = slotsOf(localStorage);
  const live = (await call("GET", "stories")).map(({ uid }) => PREFIX + uid);
  slots.filter((key) => !live.some((start) => key.startsWith(start))).forEach((key) => localStorage.removeItem(key));
}

when("opened", () => {
  const others = slotsOf(localStorage, story.uid).filter((key) => !inUse.has(key)).map((key) => JSON.parse(localStorage.getItem(key)));
  const found = JSON.parse(sessionStorage.getItem(PREFIX + story.uid)) ?? others.sort((a, b) => a.at - b.at).at(-1) ?? takeOlderDraft();
  Object.assign(unsigned, found);
  slot = `${PREFIX}${story.uid}:${randomId()}`;
  navigator.locks?.request(slot, () => new Promise(() => {}));
  keep();
  localStorage.removeItem(found.slot);
  sweep().catch(() => {});
});
when("deleted", () => story.uid && forget());
addEventListener("storage", ({ key, newValue }) => key === slot && !newValue && refresh().catch(() => {}).then(keep));
