
// Building elements. Strings become text nodes, never markup, which is what keeps a world's text as text.

/** `name` is a tag with any classes, as in "p.muted.small". Children that are false or empty are left out. */
function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.flat().filter(Boolean));
  return made;
}

/** An element for a world's own words, which may run from right to left. */
function words(name, text) {
  return Object.assign(element(name, text), { dir: "auto" });
}

function button(name, action, ...children) {
  return Object.assign(element(`button${name}`, ...children), { onclick: action });
}

function drawing(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

const percent = (share) => (share > 0 && share < 0.01 ? "<1%" : `${Math.round(share * 100)}%`);
const signed = (value) =>
  value.toLocaleString("en", { signDisplay: "exceptZero", minimumFractionDigits: 2, maximumFractionDigits: 2 });
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** A value kept in "localStorage" or "sessionStorage". Where the browser keeps none, it is simply forgotten. */
function kept(storage, key) {
  const attempt = (action) => {
    try {
      return action(window[storage]);
    } catch {
      return null;
    }
  };
  return {
    get: () => attempt((store) => JSON.parse(store.getItem(key))),
    set: (value) => attempt((store) => store.setItem(key, JSON.stringify(value))),
  };
}

/** Whether a key is meant for the page: not typed in a field, held down, or part of a shortcut. */
const forPage = ({ target, defaultPrevented, repeat, ctrlKey, metaKey, altKey }) => {
  // A dialog that has just closed keeps the focus for a moment, and must not swallow the next key.
  const typing = target.closest("dialog")?.open ?? target.closest("input, textarea, select");
  return !(typing || defaultPrevented || repeat || ctrlKey || metaKey || altKey);
};

// A number presses the choice that bears it, wherever the focus is.
addEventListener("keydown", (event) => {
  if (!forPage(event) || !/^[1-9]$/.test(event.key)) return;
  const choice = document.querySelectorAll(".choice:enabled")[event.key - 1];
  if (choice?.offsetParent) choice.click();
});

// The second half of a double click on a choice would land on whatever has taken its place.
let choseLast = false;
addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && choseLast) return event.stopPropagation();
    choseLast = Boolean(event.target.closest(".choice"));
  },
  true,
);
