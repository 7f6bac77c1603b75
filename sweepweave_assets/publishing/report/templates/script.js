
// A world read as a script: every passage in story order, with the flaws that the scorer found in it.

function flawList(flaws = []) {
  const items = flaws.map(({ kind, reason }) => element("li", element("b", kind.replaceAll("_", " ")), " ", words("span", reason)));
  return items.length > 0 && element("ul.flaws", items);
}

const factsNeeded = ({ needs = [] }) => needs.map(([name, holds]) => words("span.badge.fact", `${holds ? "if" : "unless"}: ${name}`));
const factsSet = ({ sets }) => sets.map((name) => words("span.badge.fact.set", `now: ${name}`));

function scriptOf({ play: { story, order, gates }, flaws }) {
  // The clones of a scene repeat its options and reactions. A repeat is shown only if it differs or has a flaw.
  const seen = new Set();
  const isNew = (kind, { id, original, text }) => {
    const key = JSON.stringify([kind, original ?? id, text]);
    const repeats = original && seen.has(key) && !(`${kind}:${id}` in flaws);
    seen.add(key);
    return !repeats;
  };
  const passage = (kind, item, ...remarks) => {
    const name = `${kind}:${item.id}`;
    const made = element(`div.passage.of-${kind}`, words("p.prose", item.text), factsNeeded(item), remarks, flawList(flaws[name]));
    made.classList.toggle("flawed", name in flaws);
    made.dataset.passage = name;
    return made;
  };
  const reaction = (item) => {
    const next = item.next !== null && words("span.muted.small", `→ ${story.encounters[item.next].title}`);
    return passage("reaction", item, ...factsSet(item), next);
  };
  const option = (item) => {
    const reactions = item.reactions.filter((other) => isNew("reaction", other));
    const gated = !item.needs && gates.includes(item.index) && element("span.badge", "gated");
    return (isNew("option", item) || reactions.length > 0) && element("li", passage("option", item, gated), reactions.map(reaction));
  };
  const scene = (item) => {
    const options = item.options.map(option).filter(Boolean);
    const kind = item.original ? element("span.badge", "another wording") : !item.options.length && element("span.badge.warn", "ending");
    return element("section", element("div.row", words("h3", item.title), kind), passage("scene", item), options.length > 0 && element("ol", options));
  };
  return element("div.script", order.map((index) => scene(story.encounters[index])));
}
