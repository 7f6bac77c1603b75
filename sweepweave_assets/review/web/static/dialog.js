// The dialog in which a reviewer types an edit or a note.
import { byId } from "./api.js";

const dialog = document.querySelector("dialog");
const [form, submit, trouble] = ["form", ".primary", ".notice"].map((part) => dialog.querySelector(part));
let typed = () => false;
let saving;

/** Close the dialog, but ask first if that would lose what was typed. */
function leave(event) {
  event.preventDefault();
  if (!typed() || confirm("Discard what you have typed?")) dialog.close();
}

byId("cancel").onclick = () => dialog.close();
dialog.oncancel = leave;
// This event comes a frame late, by when a quick key may have opened the dialog again.
dialog.onclose = () => void (dialog.open || saving?.abort());
// A browser lets a page refuse only the first `cancel` event in a row, so the key itself is caught too.
addEventListener("keydown", (event) => dialog.open && event.key === "Escape" && leave(event));
addEventListener("beforeunload", (event) => dialog.open && typed() && event.preventDefault());

/**
 * Ask for some text, and pass it to `save` with a signal that is aborted when the dialog closes.
 * If `save` fails, the dialog stays open with the text and the reason.
 */
export function ask({ heading, text = "", verb, busy = "Saving…" }, save) {
  saving?.abort();
  const closing = (saving = new AbortController());
  dialog.querySelector("b").textContent = heading;
  Object.assign(submit, { textContent: verb, disabled: false });
  [form.text.value, trouble.hidden] = [text, true];
  const initial = form.text.value;
  typed = () => form.text.value !== initial;
  form.onkeydown = (event) => void (event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit.click());
  form.onsubmit = async (event) => {
    event.preventDefault();
    Object.assign(submit, { textContent: busy, disabled: true });
    try {
      await save(form.text.value, closing.signal);
      if (!closing.signal.aborted) dialog.close();
    } catch (error) {
      if (closing.signal.aborted) return;
      Object.assign(trouble, { textContent: error.message, hidden: false });
      Object.assign(submit, { textContent: verb, disabled: false });
    }
  };
  dialog.showModal();
}
