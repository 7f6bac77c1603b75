// The box for new text: typing it, streaming a suggestion into it, and signing it at the end or between two lines.

import { jsonLines } from "../base.js";
import { checkSuggestion } from "./continuity.js";
import { $, $$, ask, fit, isSubmit, on } from "./dom.js";
import { showContext } from "./given.js";
import { isAtEnd, nodeOf, reveal, toEnd } from "./manuscript.js";
import { change, emit, lineWithId, send, story, when } from "./story.js";
import { keep, randomId, unsigned } from "./unsigned.js";

const [draft, wish] = [$("#draft"), $("#wish")];
let proposal = null; // The last suggestion: what the writer had typed, what the model added and what it was given.
let offers = []; // Every suggestion for the line in hand, so that trying again loses none.
let stream = null;
let signing = false;
let placeNumber = Infinity; // The last known number of the line after which text will go.

const untouched = () => proposal !== null && draft.value === proposal.typed + proposal.text;

function show(state) {
  const [wasAtEnd, height] = [isAtEnd(), draft.style.height];
  fit(draft);
  if (wasAtEnd && height !== draft.style.height) toEnd();
  if (!stream) Object.assign(unsigned, { draft: draft.value, proposal, offers }), keep();
  emit("draft");
  draft.toggleAttribute("data-untyped", draft.hasAttribute("data-untyped") && !draft.value);
  draft.readOnly = stream !== null || signing;
  draft.classList.toggle("proposed", untouched() && !proposal.typed);
  $("#sign").disabled = draft.readOnly || !draft.value.trim();
  $("#suggest").textContent = stream ? "Stop" : untouched() ? "Try again" : "Suggest";
  $("#offers").hidden = offers.length < 2 || !offers.includes(proposal) || !untouched();
  $("#offer-number").textContent = `${offers.indexOf(proposal) + 1} of ${offers.length}`;
  const resting = untouched() && proposal.text ? "Not yet signed" : "";
  Object.assign($("#composer-state"), { textContent: state ?? resting, className: stream ? "working" : "" });
}

/** Show where the next text will go: `unsigned.after` is a line's ID, 0 for the start of the story, or null for its end. */
function showPlace() {
  const { after } = unsigned;
  $$(".inserting-below, .inserting-above").forEach((node) => node.classList.remove("inserting-below", "inserting-above"));
  $("#place").hidden = after === null;
  if (after === null) return;
  $("#place-name").textContent = after ? `Inserting after line ${lineWithId(after)?.line_number}` : "Inserting at the start";
  nodeOf(after || story.lines[0]?.id)?.classList.add(after ? "inserting-below" : "inserting-above");
}

function insertAfter(id) {
  unsigned.after = id;
  checkPlace();
  keep();
  showPlace();
  emit("place");
  draft.focus();
  if (id === null) toEnd();
  else reveal(id || story.lines[0]?.id, "center");
}

/** If the line after which text was to go has been deleted, the text goes where that line was. */
function checkPlace() {
  if (unsigned.after && !lineWithId(unsigned.after)) {
    unsigned.after = story.lines.findLast((line) => line.line_number < placeNumber)?.id ?? 0;
    keep();
    showPlace();
  }
  placeNumber = lineWithId(unsigned.after)?.line_number ?? Infinity;
}

/** Sign a text at the chosen place, which then moves past it. */
async function add(line) {
  const signed = await change("POST", "story/edit", { ...line, after_line_id: unsigned.after });
  insertAfter(unsigned.after === null ? null : signed.lines.at(-1).id);
  return signed;
}

async function suggest() {
  if (stream || signing) return stream?.abort();
  const typed = untouched() ? proposal.typed : draft.value.replace(/\S$/, "$& ");
  const before = [draft.value, proposal];
  const earlier = untouched() ? offers : [];
  const kept = !untouched() && proposal?.text;
  const { signal } = (stream = new AbortController());
  proposal = { typed, text: "" };
  draft.value = typed;
  show("Gathering the lore…");
  try {
    const response = await send("POST", "story/suggest/stream", { user_prompt: wish.value, draft: typed, after_line_id: unsigned.after }, signal);
    for await (const event of jsonLines(response)) {
      if (event.context_used) showContext((proposal.given = event));
      proposal.text = event.suggestion ?? (proposal.text + (event.text ?? "")).trimStart();
      draft.value = typed + proposal.text;
      show(proposal.text ? "Writing…" : "The model is reading…");
    }
  } catch (error) {
    if (!signal.aborted) {
      proposal.text = "";
      throw error;
    }
  } finally {
    stream = null;
    if (proposal.text) offers = [...earlier, proposal];
    else [draft.value, proposal] = before;
    // The draft may still have words from an earlier suggestion, and those are the model's too.
    if (proposal !== before[1] && kept) unsigned.accepted.push(kept);
    show();
    if (document.activeElement.closest("#composer")) draft.focus();
  }
  if (untouched()) checkSuggestion(draft.value, unsigned.after);
}

function browse(step) {
  if ($("#offers").hidden) return;
  proposal = offers.at((offers.indexOf(proposal) + step) % offers.length);
  draft.value = proposal.typed + proposal.text;
  showContext(proposal.given);
  show();
}

/** Stop a suggestion that is being written, or put away one that the writer has not touched. */
function dismiss() {
  if (stream) return stream.abort();
  if (!untouched() || signing) return;
  [draft.value, proposal] = [proposal.typed, null];
  show();
}

async function sign() {
  if (stream || signing || !draft.value.trim()) return;
  signing = true;
  show("Signing…");
  let signed;
  try {
    const suggested = [...unsigned.accepted, proposal?.text].filter(Boolean).join(" ");
    const line = { final_text: draft.value.trim(), llm_proposed: suggested || null, context_used: proposal?.given?.context_used };
    // If the reply is lost, signing again sends the same ID, and the server adds nothing.
    signed = await add({ ...line, request_id: unsigned.requestId });
    [draft.value, wish.value, proposal, offers] = ["", "", null, []];
    Object.assign(unsigned, { wish: "", accepted: [], requestId: randomId() });
    draft.toggleAttribute("data-untyped", true);
  } finally {
    signing = false;
    const several = signed?.lines.length > 1 && `Lines ${signed.line_number}–${signed.lines.at(-1).line_number} signed`;
    show(several || (signed && `Line ${signed.line_number} signed · ${signed.signature}`));
    draft.focus();
  }
}

on("#composer", "submit", (event) => (event.preventDefault(), suggest()));
on("#sign", "click", sign);
on("#offers button", "click", ({ target }) => browse(Number(target.value)));
on("#draft", "input", () => {
  if (!draft.value) [proposal, unsigned.accepted] = [null, []];
  show();
});
on("#wish", "input", () => ((unsigned.wish = wish.value), keep()));
on("#to-end", "click", () => insertAfter(null));
on("#add-break", "click", () => add({ final_text: "* * *" }));
on("#add-chapter", "click", async () => {
  const title = await ask("What is the chapter called?", "Add", "");
  if (title) await add({ final_text: `## ${title}` });
});
on("#composer", "keydown", (event) => {
  const step = event.altKey && !$("#offers").hidden && { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const action =
    (isSubmit(event) && sign) ||
    (step && (() => browse(step))) ||
    (event.key === "Escape" && dismiss) ||
    (event.key === "Enter" && event.altKey && suggest) ||
    (event.key === "ArrowUp" && event.target === draft && !draft.value && story.lines.length && (() => emit("select", [unsigned.after || story.lines.at(unsigned.after ?? -1).id])));
  if (!action) return;
  event.preventDefault();
  return action();
});
document.addEventListener("keydown", (event) => event.key === "Escape" && stream?.abort());

// The suggestion is kept with the draft, or the model's words would be signed as the writer's own after a reload.
when("opened", () => {
  draft.value ||= unsigned.draft;
  wish.value ||= unsigned.wish;
  offers = unsigned.offers;
  proposal = offers.find((offer) => offer.text === unsigned.proposal?.text) ?? unsigned.proposal;
  show();
});
when("stray-revision", (text) => {
  draft.value = [draft.value, text].filter(Boolean).join("\n\n");
  show();
});
when("resumed", () => {
  checkPlace();
  if (unsigned.after !== null) insertAfter(unsigned.after);
});
when("lines", checkPlace);
when("drawn", showPlace);
when("insert-after", insertAfter);
