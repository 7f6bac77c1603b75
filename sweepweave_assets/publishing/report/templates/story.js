
// Playing a world in the page: the scene and its choices, with the facts, traits and endings beside them.

const CLOSINGS = {
  no_options: ["good", "The end."],
  the_end: ["warn", "The story stops here without an ending: the spools have run out."],
  all_options_closed: ["bad", "The story is stuck: none of these options can be chosen."],
};
const NO_START = ["bad", "The story cannot start: no active spool offers an encounter."];
const MOST_MOVES = 6;

function gauge(name, label, ...figure) {
  const title = Object.assign(words("span", label), { title: label });
  return element(`div.gauge.${name}`, title, element("span.figure", ...figure), element("span.track", element("i")));
}

class Stage {
  constructor({ play, flaws, source, world_id }, graph) {
    Object.assign(this, { play, flaws, graph, story: play.story });
    this.place = kept("sessionStorage", `place ${location.pathname} ${world_id ?? source}`);
    this.scene = Object.assign(element("div.story"), { tabIndex: -1, ariaLive: "polite" });
    this.element = element("div.stage", this.scene, element("aside.side", this.#facts(), this.#values(), this.#endings()));
  }

  resume() {
    this.show(Playthrough.resumed(this.story, this.place.get()).steps.map((step) => step.choice), false);
  }

  /** Show the playthrough that these choices make. Going back is playing fewer of them. */
  show(choices, focus = true) {
    const run = new Playthrough(this.story, choices);
    const moved = this.#moved(run);
    this.place.set(choices);
    const parts = [this.#outcome(run, moved), ...this.#encounter(run, choices), this.#closing(run)];
    this.scene.replaceChildren(...[...parts, this.#controls(choices)].filter(Boolean));
    for (const [slot, row] of this.gauges) this.#setValue(row, run.values[slot], moved.includes(slot));
    for (const [slot, row] of this.facts) row.classList.toggle("holds", run.values[slot] > 0);
    const path = run.path.map((index) => this.story.originals[index]);
    const reached = run.end && path.at(-1);
    for (const [encounter, row] of this.endings) row.classList.toggle("moved", encounter === reached);
    this.#reveal(this.gauges.get(moved[0]));
    this.graph?.walk(path);
    if (!focus) return;
    this.scene.focus({ preventScroll: true });
    if (this.scene.getBoundingClientRect().top < 0) this.scene.scrollIntoView();
  }

  /** The slots of the traits that the latest choice changed. */
  #moved(run) {
    const before = run.steps.at(-1)?.before ?? run.values;
    return [...this.gauges.keys()].filter((slot) => Math.abs(run.values[slot] - before[slot]) >= 0.005);
  }

  #outcome(run, moved) {
    if (!run.steps.length) return null;
    const { option, reaction, before } = run.steps.at(-1);
    const moves = moved.slice(0, MOST_MOVES).map((slot) => {
      const { owner, label, opposite } = this.story.slots[slot];
      const change = run.values[slot] - before[slot];
      // On an axis of two words, up is not the good way, and "greedy -0.20" is a poor name for a generous deed.
      if (opposite !== label) return element("span.badge", `${owner}: ${change > 0 ? label : opposite} ${signed(Math.abs(change))}`);
      return element(`span.badge.${change > 0 ? "good" : "bad"}`, `${owner}: ${label} ${signed(change)}`);
    });
    const more = moved.length > MOST_MOVES && element("span.badge", `and ${moved.length - MOST_MOVES} more`);
    const said = [words("p.chosen", option.text), words("p.prose", reaction.text), flawList(this.flaws[`reaction:${reaction.id}`])];
    return element("div.outcome", said, element("div.row", factsSet(reaction), moves, more));
  }

  #encounter(run, choices) {
    if (!run.encounter) return [];
    let number = 0;
    const buttons = run.offers.map(({ option, visible, open }, choice) => {
      if (!visible) return null;
      const unlocked = open && this.play.gates.includes(option.index) && element("span.badge", "unlocked");
      const parts = [open && element("kbd", `${++number}`), words("span.words", option.text), ...(option.needs ? factsNeeded(option) : [unlocked])];
      return Object.assign(button(".choice", () => this.show([...choices, choice]), parts), { disabled: !open });
    });
    const hidden = run.offers.filter((offer) => !offer.visible).length;
    return [
      words("h3", run.encounter.title),
      words("p.prose.scene", run.encounter.text),
      flawList(this.flaws[`scene:${run.encounter.id}`]),
      element("div.choices", buttons),
      hidden && element("p.muted.small", `A gate hides ${counted(hidden, "more option")} on this path.`),
    ];
  }

  #closing(run) {
    if (!run.end) return null;
    const [tone, text] = run.path.length ? CLOSINGS[run.end] : NO_START;
    return element(`p.closing.notice.${tone}`, text);
  }

  #controls(choices) {
    if (!choices.length) return null;
    return element(
      "div.controls.row",
      button("", () => this.show(choices.slice(0, -1)), "Back"),
      button("", () => this.show([]), "Start again"),
      element("span.muted", counted(choices.length, "choice")),
    );
  }

  /** The world's facts by name. Those that hold on this path are ticked. */
  #facts() {
    this.facts = new Map(this.story.facts.map(([slot, name]) => [slot, words("li", name)]));
    return this.facts.size > 0 && element("div", element("p.eyebrow", "Facts"), element("ul.facts", [...this.facts.values()]));
  }

  /** A gauge for each trait that some reaction sets, under its character's name. */
  #values() {
    const owners = new Map();
    this.gauges = new Map();
    this.story.slots.forEach(({ owner, label, changes }, slot) => {
      if (!changes || this.facts.has(slot)) return;
      if (!owners.has(owner)) owners.set(owner, [words("h4", owner)]);
      this.gauges.set(slot, gauge("value", label));
      owners.get(owner).push(this.gauges.get(slot));
    });
    const rows = owners.size ? [...owners.values()].flat() : element("p.muted", "No choice changes a value.");
    return element("div", element("p.eyebrow", "Characters"), element("div.gauges", rows));
  }

  #setValue(row, value, moved) {
    const length = 50 * Math.min(Math.abs(value), 1);
    Object.assign(row.querySelector("i").style, { left: `${value < 0 ? 50 - length : 50}%`, width: `${length}%` });
    row.querySelector(".figure").textContent = signed(value);
    row.classList.toggle("negative", value < 0);
    row.classList.toggle("moved", moved);
  }

  /** Scroll a long list of gauges, and not the page, until this one is in view. */
  #reveal(row) {
    if (!row) return;
    const list = row.parentElement;
    const top = row.offsetTop - list.scrollTop;
    if (top >= 0 && top + row.offsetHeight <= list.clientHeight) return;
    list.scrollTo({ top: row.offsetTop - list.clientHeight / 3, behavior: "smooth" });
  }

  #endings() {
    this.endings = this.play.endings.map(({ encounter, kind, share, remark }) => {
      const row = gauge(kind, this.story.encounters[encounter].title, remark && element("em", remark), percent(share));
      row.querySelector("i").style.width = `${100 * share}%`;
      return [encounter, row];
    });
    const basis = element("p.muted", `Of ${counted(this.play.runs, "random playthrough")}.`);
    const rows = this.endings.map(([, row]) => row);
    return element("div.endings", element("p.eyebrow", "Endings"), element("div.gauges", rows, basis));
  }
}
