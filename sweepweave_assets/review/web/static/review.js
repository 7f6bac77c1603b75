// The review page: its address and its keys.
import { byId, get, toast } from "./api.js";
import { showComparison } from "./comparison.js";
import { Desk } from "./desk.js";
import { List, showBatches } from "./list.js";

const address = () => new URLSearchParams(location.search);
const list = new List((worldId) => go(worldId));
const desk = new Desk((world) => {
  list.update(world);
  watch();
});

const addressOf = (world) => `?${new URLSearchParams({ ...list.filters, ...(world && { world }) })}`;

async function show(worldId) {
  [byId("open").hidden, byId("overview").hidden] = [!worldId, Boolean(worldId)];
  list.select(worldId);
  await (worldId ? desk.open(worldId) : showBatches());
}

async function go(worldId) {
  history.pushState(null, "", addressOf(worldId));
  await show(worldId);
  scrollTo({ top: 0, behavior: "instant" });
}

async function move(step) {
  const worldId = await list.beside(step);
  if (worldId) await go(worldId);
}

async function decide(decision, note) {
  const { world_id, title } = await desk.act("decision", { decision, note });
  toast(`${decision === "accept" ? "Accepted" : "Rejected"} “${title}”. Press u to undo.`);
  await move(1);
}

async function undo() {
  const worldId = await desk.undo(list.current);
  if (worldId !== list.current) await go(worldId);
}

const ANYWHERE = { j: () => move(1), k: () => move(-1), u: undo, "/": () => byId("filters").search.focus() };
const ON_A_WORLD = {
  a: () => decide("accept"),
  r: () => decide("reject"),
  R: () => desk.askWhy((note) => decide("reject", note)),
  e: () => desk.edit(),
  w: () => desk.rewrite(),
  W: () => desk.rewrite(true),
  s: () => desk.show("script"),
  p: () => desk.show("play"),
  f: () => desk.step(1, ".flawed"),
  ArrowDown: () => desk.step(1),
  ArrowUp: () => desk.step(-1),
  Escape: () => go(null),
};

// A key that is pressed while the server is at work would act on a world that the reviewer has not seen yet.
let busy = false;
async function press(key) {
  if (busy) return;
  busy = true;
  try {
    await (ANYWHERE[key] ?? (byId("open").hidden || !desk.world ? null : ON_A_WORLD[key]))?.();
  } finally {
    busy = false;
  }
}

// Reviews reach the scores and the search index in the background. An edited world is drawn again with its new score.
let watching;
function watch() {
  clearTimeout(watching);
  watching = setTimeout(async () => {
    const { applying } = await get("status");
    byId("applying").textContent = applying ? "Scores and search have yet to catch up with the latest reviews." : "";
    const [worldId, waiting] = [desk.wanted, desk.world?.scoring && !byId("open").hidden];
    if (waiting && !(await get(`worlds/${worldId}`)).scoring && !busy && worldId === desk.wanted) await desk.open(worldId);
    else if (applying || waiting) watch();
  }, 3000);
}

async function start() {
  byId("desk").hidden = false;
  await showBatches();
  addEventListener("keydown", (event) => {
    const arrow = event.key.startsWith("Arrow");
    if (event.target.type === "search" && ["Enter", "Escape"].includes(event.key)) return event.target.blur();
    if (!forPage(arrow ? { target: event.target } : event) || !(event.key in ANYWHERE || event.key in ON_A_WORLD)) return;
    if (arrow && (byId("open").hidden || desk.view !== "script")) return;
    event.preventDefault();
    press(event.key);
  });
  for (const tool of document.querySelectorAll("[data-key]")) tool.onclick = ({ detail }) => detail > 1 || press(tool.dataset.key);
  let typing;
  addEventListener("pagehide", () => list.remember());
  byId("filters").onsubmit = (event) => event.preventDefault();
  byId("filters").oninput = ({ target }) => {
    if (target.type !== "search") target.blur();
    history.replaceState(null, "", addressOf(list.current));
    clearTimeout(typing);
    typing = setTimeout(() => list.load(), 200);
  };
  window.onpopstate = async () => {
    list.filters = address();
    await Promise.all([show(address().get("world")), list.restore()]);
  };
  watch();
  await onpopstate();
}

if (address().has("a")) showComparison(address().get("a"), address().get("b"));
else start();
