// Contradictions, shown in the margin beside the line that they go against. They never hold up writing.

import { $, counted, el, excerpt, on } from "./dom.js";
import { call, change, emit, lineWithId, story, when } from "./story.js";

const SHOWN = 20;
let signed = [];
let offered = []; // Those in the suggestion in hand.
let checking = null;
let suggestionProblem = null;

const isChecking = () => story.status.running.includes("continuity");

function card(found) {
  const { statement, fact, line_number: number, fact_line_number: factNumber } = found;
  const dismiss = async () => {
    await change("POST", "continuity/dismiss", { statement, fact });
    offered = offered.filter((other) => other !== found);
    draw();
  };
  return el("div.contradiction", {},
    excerpt(number ? `Line ${number}` : "Suggestion", statement, () => (number ? emit("show-line", number) : $("#draft").focus())),
    el("p.muted.small", {}, found.rechecking && isChecking() ? "may contradict (still checking)" : "may contradict"),
    excerpt(`Line ${factNumber}`, fact, () => emit("show-line", factNumber)),
    el("button.quiet.small", { onclick: dismiss }, "Dismiss"));
}

function draw() {
  const standing = ({ fact, fact_line_id: id }) => lineWithId(id)?.text.includes(fact);
  const inHand = offered.filter((found) => $("#draft").value.includes(found.statement) && standing(found));
  const more = signed.length > SHOWN && el("p.muted.small", {}, `and ${signed.length - SHOWN} more`);
  $("#contradictions").replaceChildren(...[...inHand, ...signed.slice(0, SHOWN)].map(card), more || "");
  const { unchecked_lines: unchecked, problems } = story.status;
  const problem = problems.continuity ?? suggestionProblem;
  const lines = counted(unchecked, "line");
  Object.assign($("#check"), { hidden: !unchecked, textContent: isChecking() ? `Checking ${lines}… Stop` : `Check ${lines}` });
  Object.assign($("#check-problem"), { hidden: !problem, textContent: problem ?? "" });
  $("#continuity").hidden = !unchecked && !inHand.length && !signed.length && !problem;
}

/** Check a suggestion in the background. The judge may be slow, so only the latest suggestion is waited for. */
export async function checkSuggestion(text, after) {
  checking?.abort();
  const { signal } = (checking = new AbortController());
  try {
    const { contradictions } = await call("POST", "continuity/check", { text, after_line_id: after }, signal);
    offered = [...contradictions, ...offered.filter((found) => !text.includes(found.statement))];
    suggestionProblem = null;
  } catch (error) {
    if (!signal.aborted) suggestionProblem = `The suggestion was not checked. ${error.message}`;
  }
  draw();
}

on("#check", "click", () => change(isChecking() ? "DELETE" : "POST", "continuity/check", { wait: false }));

let seen;
when("status", async () => {
  const { revision, unchecked_lines: unchecked, contradictions: count, problems } = story.status;
  if (seen === (seen = `${revision} ${unchecked} ${count} ${problems.continuity} ${isChecking()}`)) return;
  signed = count ? (await call("GET", "continuity").catch(() => ((seen = null), { contradictions: signed }))).contradictions : [];
  draw();
});
when("draft", () => offered.length && draw());
