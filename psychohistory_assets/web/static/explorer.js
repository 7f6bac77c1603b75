// The form, and one stream from the server for each forecaster that is ticked.

import { jsonLines, request } from "../base.js";
import { element, Forecast } from "./forecast.js";

const byId = (id) => document.getElementById(id);
const form = byId("question");
let running = new AbortController();
let seed = 0;

function complain(message) {
  Object.assign(byId("problem"), { textContent: message, hidden: !message });
}

async function follow(forecast, question, signal) {
  try {
    for await (const line of jsonLines(await request("POST", "api/tree", question, signal))) {
      if (line.likeliest) return forecast.finish(line.likeliest);
      forecast.show(line.tree);
    }
    throw new Error("The server stopped before the tree was finished; grow it again.");
  } catch (error) {
    if (signal.aborted) forecast.say("stopped", "warn");
    else forecast.fail(error.message);
  }
}

async function growAll() {
  const values = new FormData(form);
  const adapters = values.getAll("adapter");
  complain(adapters.length ? "" : "Tick at least one forecaster.");
  if (!adapters.length) return;
  running.abort();
  const { signal } = (running = new AbortController());
  const question = { ...Object.fromEntries(values), depth: Number(values.get("depth")), seed };
  const forecasts = adapters.map((adapter) => new Forecast(adapter));
  byId("forecasts").replaceChildren(...forecasts.map((forecast) => forecast.card));
  byId("key").hidden = false;
  showRunning(true);
  await Promise.all(forecasts.map((forecast, at) => follow(forecast, { ...question, adapter: adapters[at] }, signal)));
  if (signal === running.signal) showRunning(false);
}

function showRunning(isRunning) {
  byId("stop").hidden = !isRunning;
  byId("again").hidden = isRunning;
}

/** The first batch's stages are ticked, since they share a base model and so make a fair comparison. */
async function listAdapters() {
  const adapters = await (await request("GET", "api/adapters")).json();
  const batchOf = (adapter) => adapter.name.split("/")[0];
  const first = adapters[1] ?? adapters[0];
  for (const adapter of adapters) {
    const checked = batchOf(adapter) === batchOf(first);
    const box = element("input", { type: "checkbox", name: "adapter", value: adapter.name, checked });
    byId("adapters").append(element("label", { title: adapter.model ?? "The model in the settings" }, box, adapter.name));
  }
  byId("untrained").hidden = adapters.length > 1;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  seed = 0;
  growAll();
});
byId("again").addEventListener("click", () => {
  seed += 1;
  if (form.reportValidity()) growAll();
});
byId("stop").addEventListener("click", () => running.abort());
listAdapters().catch((error) => complain(error.message));
