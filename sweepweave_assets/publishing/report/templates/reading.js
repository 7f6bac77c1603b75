
// A story for its player: what has happened so far and what can be done next, and nothing of how it works.

const STORY = JSON.parse(document.getElementById("story").textContent);
const [place, bookmark] = ["", " saved"].map((part) => {
  const [own, former] = [STORY.key, STORY.former_key].map((key) => kept("localStorage", `branchwork ${key}${part}`));
  return { get: () => own.get() ?? former.get(), set: own.set };
});
const [book, status] = ["book", "status"].map((id) => document.getElementById(id));
let choices = [];

function told(run) {
  return run.path.map((index, turn) => {
    const { title, text } = STORY.encounters[index];
    const step = run.steps[turn];
    const outcome = step && [words("p.chosen", step.option.text), words("p.prose.reaction", step.reaction.text)];
    return element("section", title && words("h2", title), words("p.prose.scene", text), outcome);
  });
}

function offered(run) {
  let number = 0;
  const buttons = run.offers.map(({ option, visible, open }, choice) => {
    const parts = [open && element("kbd", `${++number}`), words("span.words", option.text)];
    return visible && Object.assign(button(".choice", () => show([...choices, choice]), parts), { disabled: !open });
  });
  return element("div.choices", buttons, run.end && element("p.closing", "The end"));
}

function show(wanted, said = "") {
  const run = Playthrough.resumed(STORY, wanted);
  choices = run.steps.map((step) => step.choice);
  place.set(choices);
  book.replaceChildren(...told(run), offered(run));
  status.textContent = said;
  document.getElementById("restart").disabled = !choices.length;
  document.getElementById("load").disabled = !bookmark.get();
  const latest = [...book.querySelectorAll(".chosen")].at(-1) ?? document.querySelector("h1");
  Object.assign(latest, { tabIndex: -1 }).focus({ preventScroll: true });
  latest.scrollIntoView();
}

document.getElementById("save").onclick = () => {
  bookmark.set(choices);
  document.getElementById("load").disabled = !bookmark.get();
  status.textContent = bookmark.get() ? "Saved." : "This browser does not let the page save.";
};
document.getElementById("load").onclick = () => show(bookmark.get(), "Loaded.");
document.getElementById("restart").onclick = () => show([]);
show(place.get());
