// Two batches on the same configs: their figures, and their worlds side by side.
import { byId, figure, get, link, table } from "./api.js";

const MOST_PAIRS = 500;

export async function showComparison(a, b) {
  const page = Object.assign(byId("comparison"), { hidden: false });
  document.title = `${a} and ${b} · Review`;
  const found = await get("comparison", { a, b, limit: MOST_PAIRS }).catch((error) => {
    page.append(element("p.notice.warn", error.message));
  });
  if (!found) return;
  const cell = ([figure, interval], clear) => element(clear ? "td.clear" : "td", element("b", figure), " ", element("span.muted", interval));
  const rows = found.table.map((row) => [row.measure, cell(row.a), cell(row.b), cell(row.difference, row.clear)]);
  const unpaired = found.unpaired.a + found.unpaired.b;
  const basis = `${counted(found.pairs, "pair")} of worlds, each to one config and seed.${unpaired ? ` Left out: ${counted(unpaired, "world")} without a partner.` : ""}`;
  const name = (pair) => `${figure(pair.quality)} ${pair.title ?? "(failed)"}  |  ${figure(pair.quality_b)} ${pair.title_b ?? "(failed)"}`;
  const select = Object.assign(element("select", found.worlds.map((pair) => new Option(name(pair)))), { ariaLabel: "Pair" });
  const sides = element("div.pair");
  page.append(
    element("header", element("p.eyebrow", "Comparison"), element("h1", `${a} and ${b}`), element("p.muted", basis)),
    element(
      "div.card.stack",
      element("div.scroller", table(["", a, b, `${b} less ${a}`], [["Writer", found.writers.a.join(", "), found.writers.b.join(", "), ""], ...rows])),
      element("p.muted.small", "In brackets are 95% intervals. A difference is in colour where its interval leaves out 0."),
    ),
    element("div.row", element("h2", "Side by side"), select, element("span.muted.small", "The widest gaps in quality come first; j and k step through.")),
    sides,
  );

  select.onchange = async () => {
    const pair = found.worlds[select.selectedIndex];
    const worlds = await Promise.all([pair.world_id, pair.world_id_b].map((id) => get(`worlds/${id}`)));
    if (pair !== found.worlds[select.selectedIndex]) return;
    sides.replaceChildren();
    for (const world of worlds) {
      const holder = element("article.card.world");
      sides.append(element("div.stack", link(`?batch=${world.batch_id}&world=${world.world_id}`, `Review in ${world.batch_id}`), holder));
      new Card(holder, world, "script");
    }
  };
  addEventListener("keydown", (event) => {
    const place = select.selectedIndex + { j: 1, k: -1 }[event.key];
    if (forPage(event) && found.worlds[place]) Object.assign(select, { selectedIndex: place }).onchange();
  });
  await select.onchange();
}
