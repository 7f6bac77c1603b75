
// Draws the branching graph that report/graph.py lays out, and shows the player's path on it.

const ROW_PITCH = 60;
const NODE_HEIGHT = 48;
const MARGIN = 12;

class Graph {
  /** `room` is the width on offer. A long story scrolls rather than squeeze its columns. */
  constructor({ graph, story, endings }, room) {
    this.places = new Map(graph.nodes.map((node) => [node.encounter, node]));
    this.heights = [];
    for (const { column } of graph.nodes) this.heights[column] = (this.heights[column] ?? 0) + 1;
    this.pitch = Math.floor(Math.min(240, Math.max(150, (room - 2 * MARGIN) / this.heights.length)));
    this.reach = Math.min(80, this.pitch * 0.41); // from a node's middle to its side
    this.height = Math.max(2, ...this.heights) * ROW_PITCH + 2 * MARGIN;
    const width = this.heights.length * this.pitch + 2 * MARGIN;

    const kinds = new Map(endings.map((ending) => [ending.encounter, ending.kind]));
    this.nodes = new Map(graph.nodes.map((node) => [node.encounter, this.#node(node, story, kinds)]));
    this.edges = new Map(graph.edges.map((edge) => [`${edge.from} ${edge.to}`, this.#edge(edge)]));
    this.lines = drawing("svg", { width, height: this.height, "aria-hidden": true });
    for (const edge of this.edges.values()) this.lines.append(edge);
    const canvas = element("div", this.lines, [...this.nodes.values()]);
    Object.assign(canvas.style, { width: `${width}px`, height: `${this.height}px` });
    this.element = element("div.graph", canvas);
    Object.assign(this.element, { tabIndex: 0, role: "img", ariaLabel: "Branching graph" });
  }

  walk(path) {
    for (const marked of this.element.querySelectorAll(".walked")) marked.classList.remove("walked", "current");
    path.forEach((encounter, step) => {
      this.nodes.get(encounter)?.classList.add("walked");
      // A player can find a step that no rehearsal took, and it has no edge.
      const edge = this.edges.get(`${path[step - 1]} ${encounter}`);
      if (edge) this.lines.appendChild(edge).classList.add("walked");
    });
    const current = this.nodes.get(path.at(-1));
    if (!current) return;
    current.classList.add("current");
    const { clientWidth, clientHeight } = this.element;
    this.element.scrollTo({
      left: current.offsetLeft - clientWidth / 2,
      top: current.offsetTop - clientHeight / 2,
      behavior: path.length > 1 ? "smooth" : "instant",
    });
  }

  #x(column) {
    return MARGIN + (column + 0.5) * this.pitch;
  }

  #y(row) {
    return this.height / 2 + row * ROW_PITCH;
  }

  #node({ encounter, column, row, share }, story, kinds) {
    const { title } = story.encounters[encounter];
    const node = element(`div.node.${kinds.get(encounter) ?? "scene"}`, words("span", title));
    node.classList.toggle("unreached", share === 0);
    node.title = `${title}: reached in ${percent(share)} of playthroughs`;
    const box = { left: this.#x(column), top: this.#y(row), width: 2 * this.reach, height: NODE_HEIGHT };
    for (const [name, pixels] of Object.entries(box)) node.style[name] = `${pixels}px`;
    return node;
  }

  #edge({ from, to, share, gated }) {
    const [source, target] = [this.places.get(from), this.places.get(to)];
    const edge = drawing("path", {
      class: "edge",
      d: this.#route(source, target),
      "stroke-width": 1.2 + 3.5 * Math.min(share, 1),
    });
    edge.classList.toggle("back", target.column <= source.column);
    edge.classList.toggle("gated", gated);
    edge.classList.toggle("untaken", share === 0);
    return edge;
  }

  #route(source, target) {
    if (target.column > source.column) return this.#forwards(source, target);
    if (target.column === source.column && target !== source) return this.#sideways(source, target);
    return this.#backwards(source, target);
  }

  /** A link within a column bows out to its left. */
  #sideways(source, target) {
    const [x, from, to] = [this.#x(source.column) - this.reach, this.#y(source.row), this.#y(target.row)];
    return `M${x},${from}C${x - 20},${from} ${x - 20},${to} ${x},${to}`;
  }

  /** A link that skips columns passes through the gaps between their nodes. */
  #forwards(source, target) {
    let [x, y] = [this.#x(source.column) + this.reach, this.#y(source.row)];
    let path = `M${x},${y}`;
    for (let column = source.column + 1; column <= target.column; column++) {
      const last = column === target.column;
      const [left, level] = [this.#x(column) - this.reach, this.#y(last ? target.row : this.#gap(column, source.row))];
      path += `C${(x + left) / 2},${y} ${(x + left) / 2},${level} ${left},${level}`;
      [x, y] = [left + 2 * this.reach, level];
      if (!last) path += `H${x}`;
    }
    return path;
  }

  #gap(column, row) {
    const half = this.heights[column] / 2;
    return Math.abs(row) >= half ? row : Math.round(row + half) - half;
  }

  /** A link back arches over the top and ends in an arrowhead. */
  #backwards(source, target) {
    const [x1, y1] = [this.#x(source.column) + 14, this.#y(source.row) - NODE_HEIGHT / 2];
    const [x2, y2] = [this.#x(target.column) - 14, this.#y(target.row) - NODE_HEIGHT / 2 - 1];
    const top = Math.min(y1, y2) - 22;
    return `M${x1},${y1}C${x1},${top} ${x2},${top} ${x2},${y2}m-4,-6l4,6l6,-4`;
  }
}
