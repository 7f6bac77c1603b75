// Building the page. Text only ever enters it as text nodes.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

/** An element, from `tag.class.class`, its attributes and listeners, and its children. */
export function el(shape, attributes = {}, ...children) {
  const [tag, ...classes] = shape.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), reporting(value));
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const counted = (number, one, many = `${one}s`) => `${number.toLocaleString()} ${number === 1 ? one : many}`;

export const excerpt = (label, text, onclick, kind = "") =>
  el(`button.excerpt.${kind}`, { type: "button", onclick }, el("span", {}, el("b", {}, label), text));

let toastTimer;
export function toast(message, tone = "bad") {
  Object.assign($("#toast"), { textContent: message, className: `notice toast ${tone}`, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").hidden = true), tone === "bad" ? 9000 : 3500);
}

/** A listener whose failure the writer is told of. */
export const reporting = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    toast(error.message);
  }
};

export const on = (selector, type, action) => $$(selector).forEach((node) => node.addEventListener(type, reporting(action)));

/** Ask for a text, or with no `answer` for a yes. Resolves to null if the writer cancels. */
export function ask(question, action, answer) {
  const [dialog, input] = [$("#ask-dialog"), $("#ask-answer")];
  $("#ask-question").textContent = question;
  $("#ask-yes").textContent = action;
  Object.assign(input, { value: answer ?? "", hidden: answer === undefined, required: answer !== undefined });
  dialog.returnValue = "";
  dialog.showModal();
  input.select();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue ? input.value || true : null), { once: true });
  });
}

export function fit(textarea) {
  textarea.style.height = "auto";
  textarea.style.height = `${textarea.scrollHeight + 2}px`;
}

export const isSubmit = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey);

/** The level and title of a line that is a heading, or else undefined. */
export function headingOf(text) {
  const match = text.trim().match(/^(#{1,6}) +(\S.*)$/);
  return match ? { level: match[1].length, title: match[2] } : undefined;
}

const EMPHASIS = /(\*{3}[^\s*][^*\n]*\*{3}|\*\*[^\s*][^*\n]*\*\*|\*[^\s*][^*\n]*\*|\b_[^_\n]+_\b)/;

/** A heading, a scene break or a paragraph with its *emphasis*. `decorate` turns each run of plain text into nodes. */
export function passage(text, decorate = (plain) => plain) {
  const heading = headingOf(text);
  if (heading) return el("h2.passage", {}, heading.title);
  if (text.trim() === "* * *") return el("p.passage.break", {}, "* * *");
  const runs = text.split(EMPHASIS).flatMap((run, position) => {
    if (position % 2 === 0) return decorate(run);
    const marks = run.match(/^(\*+|_)/)[0].length;
    const inner = decorate(run.slice(marks, -marks));
    return marks === 1 ? el("em", {}, inner) : el("strong", {}, marks === 3 ? el("em", {}, inner) : inner);
  });
  return el("p.passage", {}, runs);
}
