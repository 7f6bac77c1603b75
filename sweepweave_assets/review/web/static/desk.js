// The open world, and what a reviewer does to it.
import { byId, get, post, toast } from "./api.js";
import { ask } from "./dialog.js";

const NOUNS = { accept: "acceptance", reject: "rejection", edit: "edit", rewrite: "rewrite" };
const MOST_REMEMBERED = 1000;

// The actions taken in this tab, oldest first, for Undo to take back. They outlast a reload.
const taken = kept("sessionStorage", "review actions");

const named = (passages) => (passages.length > 3 ? counted(passages.length, "passage") : passages.join(", "));

function history({ history }) {
  const line = ({ action, passages, note, model, reviewer, at, undone }) => {
    const who = [reviewer, model, new Date(1000 * at).toLocaleString(), undone && "undone"].filter(Boolean).join(", ");
    return `${action} ${named(passages)} (${who})${note ? `: ${note}` : ""}`;
  };
  return history.length ? [folded("History", history.map(line), true)] : [];
}

export class Desk {
  /** `onChange` is called with each world that comes back from the server. */
  constructor(onChange) {
    Object.assign(this, { onChange, view: "script", world: null, picked: null });
    byId("world").addEventListener("click", ({ target }) => {
      const passage = target.closest(".passage");
      if (passage && !target.closest("button")) this.#pick(passage);
    });
  }

  async open(worldId) {
    this.wanted = worldId;
    const world = await get(`worlds/${worldId}`);
    if (this.wanted !== worldId) return;
    if (world.world_id !== this.world?.world_id) this.picked = null;
    this.#draw(world);
  }

  #draw(world) {
    this.world = world;
    const tags = [world.batch_id, ...world.tags, ...(world.scoring ? ["edited since it was scored"] : [])];
    this.card = new Card(byId("world"), { ...world, tags }, this.view, (view) => this.#onView(view));
    byId("world").append(...history(world));
    for (const [key, decision] of [["a", "accept"], ["r", "reject"]]) {
      document.querySelector(`[data-key="${key}"]`).ariaPressed = world.decision === decision;
    }
    document.title = `${world.title} · Review`;
    this.onChange(world);
  }

  #onView(view) {
    this.view = view;
    for (const passage of this.#passages) {
      passage.classList.toggle("edited", this.world.edited.includes(passage.dataset.passage));
      if (passage.dataset.passage === this.picked) this.#pick(passage);
    }
  }

  get #passages() {
    return [...byId("world").querySelectorAll(".passage")];
  }

  #pick(passage) {
    for (const old of byId("world").querySelectorAll(".picked")) old.classList.remove("picked");
    this.tools ??= element(
      "div.row",
      button("", () => this.edit(), "Edit ", element("kbd", "e")),
      button("", () => this.rewrite(), "Rewrite ", element("kbd", "w")),
    );
    this.picked = passage.dataset.passage;
    passage.classList.add("picked");
    passage.append(this.tools);
  }

  show(view) {
    if (this.world.play && view !== this.view) this.card.show(view);
  }

  /** Pick the next passage, or the one before, among those that match. */
  step(by, among = ".passage") {
    this.show("script");
    const passages = by > 0 ? this.#passages : this.#passages.reverse();
    const after = passages.slice(passages.findIndex((passage) => passage.dataset.passage === this.picked) + 1);
    const next = after.find((passage) => passage.matches(among));
    if (!next) return;
    this.#pick(next);
    next.scrollIntoView({ block: "nearest" });
  }

  async #send(worldId, action, body, signal) {
    const world = await post(`worlds/${worldId}/${action}`, body, signal);
    if (worldId === this.world?.world_id) this.#draw(world);
    else this.onChange(world);
    return world;
  }

  /** Store a decision, an edit or a rewrite, and remember it for Undo. */
  async act(action, body, worldId = this.world.world_id, signal) {
    const world = await this.#send(worldId, action, body, signal);
    taken.set([...(taken.get() ?? []), { worldId, reviewId: world.review_id }].slice(-MOST_REMEMBERED));
    return world;
  }

  /** Take back this tab's latest action or, if it has none, the latest on `openId`. Return the ID of its world. */
  async undo(openId) {
    const actions = taken.get() ?? [];
    const worldId = actions.at(-1)?.worldId ?? openId;
    if (!worldId) throw new Error("There is nothing to undo.");
    const world = await this.#send(worldId, "undo", { review_id: actions.pop()?.reviewId }).catch((error) => {
      if (error.status < 500) taken.set(actions); // It was refused, and must not block the actions before it.
      throw error;
    });
    taken.set(actions);
    const { action, passages } = world.history.find(({ review_id }) => review_id === world.review_id);
    toast(`Undid the ${NOUNS[action]} of ${passages.length ? `${named(passages)} in ` : ""}“${world.title}”.`);
    return worldId;
  }

  #passage() {
    this.show("script");
    if (!this.picked) this.step(1);
    if (!this.picked) throw new Error("This generation has no passages.");
    return this.picked;
  }

  async edit() {
    const [passage, { world_id }] = [this.#passage(), this.world];
    const { text: before } = await get(`worlds/${world_id}/text`, { passage });
    const facts = [...byId("world").querySelectorAll(".picked .fact")].map((badge) => badge.textContent);
    ask({ heading: [`Edit ${passage}`, ...facts].join(" · "), text: before, verb: "Save" }, (text) =>
      this.act("edit", { passage, text, before }, world_id),
    );
  }

  async rewrite(whole = false) {
    const [passage, { world_id }] = [whole ? null : this.#passage(), this.world];
    const heading = `A note for the model, which will rewrite ${passage ?? "every passage"}`;
    ask({ heading, verb: "Rewrite", busy: "The model is writing…" }, async (note, signal) => {
      const { history } = await this.act("rewrite", { passage, note }, world_id, signal);
      toast(`Rewrote ${counted(history.at(-1).passages.length, "passage")}. Press u to undo.`);
    });
  }

  askWhy(then) {
    ask({ heading: "Why is it rejected?", verb: "Reject" }, then);
  }
}
