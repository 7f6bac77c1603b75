// The batches, and the worlds that pass the filters. The filters live in the page's address.
import { byId, figure, get, link, table } from "./api.js";

const PAGE = 50;
const LONGEST_PAGE = 5000;
const place = kept("sessionStorage", "review place");
const form = byId("filters");

export async function showBatches() {
  const batches = await get("batches");
  const whole = (count) => count.toLocaleString("en");
  const agreement = ({ decided, agreed, scorer_too_kind, scorer_too_harsh }) =>
    decided ? `${percent(agreed / decided)} (too kind ${scorer_too_kind}, too harsh ${scorer_too_harsh})` : "–";
  const rows = batches.map((batch) => [
    link(`?batch=${batch.batch_id}`, batch.batch_id),
    ...[batch.worlds, batch.accepted, batch.unscored].map(whole),
    figure(batch.quality),
    ...[batch.decided, batch.edited].map(whole),
    agreement(batch),
  ]);
  const headings = ["Batch", "Worlds", "Accepted", "Unscored", "Quality", "Decided", "Edited", "The scorer agreed"];
  const none = element("p.muted", "No batch has been run yet. Make one with ", element("code", "branchwork run demo"), ".");
  byId("batches").replaceChildren(batches.length ? table(headings, rows) : none);
  if (form.batch.length > 1) return;
  const { a, b } = byId("pick").elements;
  for (const select of [form.batch, a, b]) select.append(...batches.map(({ batch_id }) => new Option(batch_id)));
  b.selectedIndex = 1;
  byId("pick").hidden = batches.length < 2;
}

export class List {
  /** `open` is called with a world's ID. */
  constructor(open) {
    Object.assign(this, { open, rows: [], total: 0, changed: 0, asked: 0 });
    byId("more").onclick = () => this.more();
  }

  get filters() {
    return Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
  }

  set filters(query) {
    for (const name of ["search", "batch", "show", "order"]) form[name].value = query.get(name) ?? "";
    form.prose.checked = query.has("prose");
  }

  /** List the worlds that pass the filters: `limit` of them, or more if that is needed to reach the ID `through`. */
  async load(limit = PAGE, through = "") {
    const asked = ++this.asked;
    const { total, worlds } = await get("worlds", { ...this.filters, limit, through });
    if (asked !== this.asked) return;
    Object.assign(this, { total, rows: worlds, changed: 0, ended: worlds.length >= total });
    this.#draw();
  }

  /** Note how far the list goes and where it is scrolled to, for the next time that this tab loads the page. */
  remember() {
    place.set({ address: location.search, length: this.rows.length, top: byId("shelf").scrollTop });
  }

  /** Load the list as it was before a reload, or else as far as the open world. */
  async restore() {
    const { length = 0, top } = place.get()?.address === location.search ? place.get() : {};
    await this.load(Math.min(Math.max(length, PAGE), LONGEST_PAGE), this.current ?? "");
    if (top === undefined) this.select(this.current);
    else byId("shelf").scrollTop = top;
  }

  /** Worlds that were reviewed here stay listed, though they may have left the filter and so moved the rest up. */
  async more() {
    const [asked, limit] = [this.asked, PAGE + this.changed];
    const offset = Math.max(0, this.rows.length - this.changed);
    const { worlds } = await get("worlds", { ...this.filters, offset, limit });
    if (asked !== this.asked) return;
    const listed = new Set(this.rows.map((row) => row.world_id));
    this.rows.push(...worlds.filter((row) => !listed.has(row.world_id)));
    this.ended = worlds.length < limit;
    this.#draw();
  }

  /** Return the ID of the world `step` places from the open one. */
  async beside(step) {
    const place = this.rows.findIndex((row) => row.world_id === this.current) + step;
    if (place >= this.rows.length && !this.ended) await this.more();
    return this.rows[place]?.world_id;
  }

  update({ world_id, decision, edited, quality, rejection, unscored }) {
    const row = this.rows.find((other) => other.world_id === world_id);
    if (row && (row.decision !== decision || row.quality !== quality)) this.changed++;
    if (row) Object.assign(row, { decision, quality, rejection, unscored, edited: edited.length > 0, accepted: !rejection && !unscored });
    this.#draw();
  }

  select(worldId) {
    this.current = worldId;
    this.#draw();
    byId("shelf").querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
  }

  #draw() {
    byId("total").textContent = counted(this.total, "world");
    byId("more").hidden = this.ended;
    byId("shelf").replaceChildren(...this.rows.map((row) => this.#spine(row)));
  }

  #spine({ world_id, batch_id, title, source, setting, quality, flaws, accepted, rejection, decision, edited, unscored }) {
    const badges = [
      unscored && element("span.badge", "unscored"),
      decision && element(`span.badge.${decision === "accept" ? "good" : "bad"}`, `${decision}ed`),
      edited && element("span.badge", "edited"),
    ];
    const details = [batch_id, source ?? setting, !decision && rejection, flaws > 0 && counted(flaws, "flaw")];
    const spine = button(
      accepted ? "" : ".rejected",
      () => this.open(world_id),
      words("b", title ?? source ?? world_id),
      element("span.figure", figure(quality)),
      element("span.muted", badges, words("span", details.filter(Boolean).join(" · "))),
    );
    return Object.assign(spine, { ariaCurrent: world_id === this.current });
  }
}
