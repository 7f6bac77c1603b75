
// The card that shows one world, to be played or read.

const LEGEND = { walked: "your path", often: "thicker is taken more often", gated: "through a gate", ending: "ending" };

// Rounded down, so that a world just under the threshold is not shown as reaching it.
const shortScore = (score) => (Math.floor(score * 100 + 1e-9) / 100).toFixed(2);

function size({ story, mean_choices }, readingAge) {
  const choices = counted(Math.round(mean_choices), "choice");
  const figures = [counted(new Set(story.originals).size, "encounter"), `about ${choices}`, readingAge && `reading age ${Math.round(readingAge)}`];
  return element("span.muted.small", figures.filter(Boolean).join(", "));
}

// Messages are written for a terminal too, and put commands and keys between backticks.
const withCode = (message) => message.split(/`([^`]+)`/).map((part, place) => (place % 2 ? element("code", part) : part));

function folded(summary, lines, open) {
  const list = element("ul", lines.map((line) => words("li", withCode(line))));
  return Object.assign(element("details", element("summary", summary), list), { open });
}

function heading({ title, source, world_id, about, tags, score, quality, rejection, unscored, warning, problems, play, reading_age }) {
  const badge = `span.badge.${rejection ? "warn" : "good"}`;
  const verdict = unscored ? element("span.badge", "unscored") : score !== null && element(badge, `${shortScore(score)} · ${rejection ?? "accepted"}`);
  const names = [source, world_id].map((name) => name && element("code.muted", name));
  return element(
    "header",
    element("div.row", words("h2", title), names, quality !== null && element("span.badge", `quality ${shortScore(quality)}`), verdict),
    warning && element("div.notice.warn.small", element("p", warning), folded("What the engine would drop or misread", problems, problems.length <= 3)),
    about && words("p.muted", about),
    element("div.row", tags.map((tag) => words("span.badge", tag)), play && size(play, reading_age)),
  );
}

function notes({ notes, play }) {
  const lists = Object.entries(notes);
  const unreached = play?.unreached ?? [];
  if (unreached.length) lists.push([`${counted(unreached.length, "encounter")} never reached`, unreached]);
  return lists.map(([summary, lines]) => folded(summary, lines, !play));
}

class Card {
  /** `view` is "play" or "script". `onView` is called whenever it changes. */
  constructor(holder, exhibit, view = "play", onView = () => {}) {
    Object.assign(this, { holder, exhibit, onView, body: element("div") });
    const flaws = Object.values(exhibit.flaws).flat().length;
    this.tabs = {
      play: button("", () => this.show("play"), "Play"),
      script: button("", () => this.show("script"), "Script", flaws > 0 && element("span.badge.warn", counted(flaws, "flaw"))),
    };
    const body = exhibit.play ? [element("div.tabs", Object.values(this.tabs)), this.body] : [];
    holder.replaceChildren(heading(exhibit), ...body, ...notes(exhibit));
    if (exhibit.play) this.show(view);
  }

  show(view) {
    this.view = view;
    for (const [name, tab] of Object.entries(this.tabs)) tab.ariaPressed = name === view;
    if (view === "script") this.body.replaceChildren(scriptOf(this.exhibit));
    else this.#play();
    this.onView(view);
  }

  #play() {
    const { play } = this.exhibit;
    const graph = play.graph.nodes.length ? new Graph(play, this.holder.clientWidth) : null;
    const meanings = play.endings.some(({ kind }) => kind === "fault") ? { ...LEGEND, fault: "dead end" } : LEGEND;
    const legend = element("div.legend", Object.entries(meanings).map(([name, text]) => element(`span.${name}`, text)));
    const stage = new Stage(this.exhibit, graph);
    this.body.replaceChildren(...[graph && element("div.map", graph.element, legend), stage.element].filter(Boolean));
    stage.resume();
  }
}
