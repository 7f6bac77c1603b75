// The box in which a line is revised or split. Its words are stored in the browser until they are signed.

import { ask, el, fit, isSubmit, toast } from "./dom.js";
import { change, emit, lineWithId, when } from "./story.js";
import { keep, unsigned } from "./unsigned.js";

export const isBeingRevised = (line) => line.id in unsigned.revisions;

export function beginRevision(line) {
  unsigned.revisions[line.id] ??= { text: line.text, signature: line.signature };
  emit("redraw");
  emit("revising", line.id);
}

function endRevision(id) {
  delete unsigned.revisions[id];
  keep();
  emit("redraw");
}

/** The editor's nodes, for a line whose revision has begun. */
export function editor({ id, line_number: number }) {
  const revision = unsigned.revisions[id];
  const notice = el("p.notice.warn", { hidden: "" });

  async function sign(text) {
    try {
      const { lines } = await change("PUT", `story/lines/${id}`, { final_text: text, signature: revision.signature });
      endRevision(id);
      emit("select", [lines.at(-1).id]);
    } catch (error) {
      const theirs = error.status === 409 && lineWithId(id);
      if (!theirs) throw error;
      revision.signature = theirs.signature;
      Object.assign(notice, { hidden: false, textContent: `This line has been changed meanwhile. Signing again replaces: ${theirs.text}` });
    }
  }

  function split() {
    const halves = [input.value.slice(0, input.selectionStart), input.value.slice(input.selectionStart)];
    if (halves.every((half) => half.trim())) return sign(halves.join("\n\n"));
    toast("Put the cursor where the new paragraph should begin.", "warn");
    input.focus();
  }

  async function cancel() {
    const changed = input.value !== lineWithId(id)?.text;
    if (changed && !(await ask("Discard your changes to this line?", "Discard"))) return input.focus();
    endRevision(id);
    emit("select", [id]);
  }

  function press(event) {
    const action = (isSubmit(event) && (event.shiftKey ? split : () => sign(input.value))) || (event.key === "Escape" && cancel);
    if (!action) return;
    event.preventDefault();
    return action();
  }

  const input = el("textarea", {
    rows: 1,
    "aria-label": `Line ${number}`,
    oninput: () => (fit(input), (revision.text = input.value), keep()),
    onkeydown: press,
  });
  input.value = revision.text;
  queueMicrotask(() => fit(input));
  return [notice, input, el("div.row.small", {},
    el("button.quiet", { onclick: split, title: "Split the line at the cursor (Ctrl+Shift+Enter)" }, "Split here"),
    el("span.spacer"),
    el("button", { onclick: cancel }, "Cancel"),
    el("button.primary", { onclick: () => sign(input.value) }, "Sign revision"))];
}

/** Move to the composer the words of any revision whose line has gone. */
function rescueStrays() {
  for (const [id, { text }] of Object.entries(unsigned.revisions)) {
    if (lineWithId(Number(id))) continue;
    endRevision(id);
    emit("stray-revision", text);
    toast("The line that you were revising has been deleted, so your words are in the box below.", "warn");
  }
}

when("lines", rescueStrays);
when("resumed", () => {
  rescueStrays();
  for (const id of Object.keys(unsigned.revisions)) beginRevision(lineWithId(Number(id)));
});
