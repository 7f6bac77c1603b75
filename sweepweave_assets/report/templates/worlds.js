
// The shelf of worlds, and the card that shows one of them.

const EXHIBITS = JSON.parse(document.getElementById("exhibits").textContent);
const LEGEND = { walked: "your path", often: "thicker is taken more often", gated: "through a gate", ending: "ending" };

function heading({ title, source, about, tags, score, rejection, warning, play }) {
  const verdict = score !== null && element(`span.badge.${rejection ? "warn" : "good"}`, `${score.toFixed(2)} · ${rejection ?? "accepted"}`);
  const size = play && `${counted(play.story.encounters.length, "encounter")}, about ${counted(Math.round(play.mean_choices), "choice")}`;
  return element(
    "header",
    element("div.row", words("h2", title), element("code.muted", source), verdict),
    about && words("p.muted", about),
    element("div.row", tags.map((tag) => words("span.badge", tag)), size && element("span.muted.small", size)),
    warning && element("p.notice.warn.small", warning),
  );
}

function notes({ notes, play }) {
  const lists = Object.entries(notes);
  if (play?.unreached.length) lists.push([`${counted(play.unreached.length, "encounter")} never reached`, play.unreached]);
  return lists.map(([summary, lines]) => {
    const list = element("ul", lines.map((line) => words("li", line)));
    return Object.assign(element("details", element("summary", summary), list), { open: !play });
  });
}

function showWorld(exhibit) {
  const card = document.getElementById("world");
  const graph = exhibit.play?.graph.nodes.length ? new Graph(exhibit.play, card.clientWidth) : null;
  const legend = element("div.legend", Object.entries(LEGEND).map(([name, text]) => element(`span.${name}`, text)));
  const stage = exhibit.play && new Stage(exhibit.play, graph);
  const parts = [heading(exhibit), graph && element("div.map", graph.element, legend), stage?.element, ...notes(exhibit)];
  card.replaceChildren(...parts.filter(Boolean));
  stage?.show([], false);
}

function fillShelf(shelf) {
  for (const exhibit of EXHIBITS) {
    const choose = () => {
      for (const other of shelf.children) other.ariaCurrent = other === spine;
      showWorld(exhibit);
    };
    const spine = button(
      exhibit.rejection ? ".rejected" : "",
      choose,
      words("b", exhibit.title),
      element("span.figure", exhibit.score.toFixed(2)),
      words("span.muted", exhibit.rejection ?? exhibit.tags[0] ?? exhibit.source),
    );
    shelf.append(spine);
  }
  shelf.firstChild.click();
}

if (document.getElementById("shelf")) fillShelf(document.getElementById("shelf"));
else if (EXHIBITS.length) showWorld(EXHIBITS[0]);
