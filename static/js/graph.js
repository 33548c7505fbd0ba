// The case's graph of alerts and entities. The library is large, so it loads once the graph is in view.

const frame = document.getElementById("graph");
const about = document.getElementById("graph-about");
const SHAPES = { host: "round-rectangle", user: "ellipse", address: "hexagon", escalate: "triangle", review: "diamond" };

// A canvas cannot read the stylesheet's tokens, so the browser resolves them on an element.
function token(name) {
  frame.style.color = `var(--${name})`;
  return getComputedStyle(frame).color;
}

function style() {
  const [text, muted, surface, accent] = ["text", "muted", "surface", "accent"].map(token);
  const rules = {
    node: {
      label: "data(short)", shape: "data(shape)", width: "data(size)", height: "data(size)",
      "background-color": accent, color: text, "font-family": "Inter, sans-serif", "font-size": 12,
      "font-weight": 600, "text-valign": "bottom", "text-margin-y": 4, "text-wrap": "wrap",
      "text-max-width": 120, "text-outline-color": surface, "text-outline-width": 2,
    },
    "node[disposition]": { color: muted, "font-weight": 400, "font-size": 11, "background-color": token("warn") },
    "node[disposition='escalate']": { "background-color": token("danger") },
    "node[?hub]": { "background-color": token("line-strong"), color: muted },
    "node:selected": { label: "data(label)", "border-width": 2, "border-color": text, "z-index": 2 },
    edge: { width: 1, "line-color": token("line-strong") },
    ".faded": { opacity: 0.15 },
  };
  return Object.entries(rules).map(([selector, style]) => ({ selector, style }));
}

function link(node) {
  return Object.assign(document.createElement("a"), { href: node.data("url"), textContent: node.data("label") });
}

function describe(node) {
  const kind = node.data("disposition") ? "alerts" : node.data("kind");
  const common = node.data("hub") ? " It is common here, so it links nothing." : "";
  about.replaceChildren(link(node), ` (${kind}) touches ${node.degree()}.${common}`);
}

async function draw() {
  const [{ default: cytoscape }, response] = await Promise.all([import(frame.dataset.library), fetch(frame.dataset.url)]);
  const graph = await response.json();
  await document.fonts.ready;
  const nodes = graph.nodes.map((node) => ({
    data: {
      ...node,
      short: node.label.length > 38 ? `${node.label.slice(0, 37)}…` : node.label,
      shape: SHAPES[node.disposition ?? node.kind] ?? (node.disposition ? "diamond" : "round-tag"),
      size: node.disposition ? 14 + 3 * Math.log10(node.alerts || 1) : node.kind === "host" ? 24 : 16,
    },
  }));
  const cy = cytoscape({
    container: frame,
    elements: { nodes, edges: graph.edges.map((data) => ({ data })) },
    style: style(),
    layout: { name: "circle" }, // a fixed start, so that the same case looks the same each time
    userZoomingEnabled: false, // the wheel keeps scrolling the page
    minZoom: 0.1,
    maxZoom: 3,
  });
  const fit = () => {
    cy.fit(undefined, 16);
    if (cy.zoom() > 1.1) cy.zoom(1.1).center();
  };
  const boundingBox = { x1: 0, y1: 0, w: frame.clientWidth - 130, h: frame.clientHeight - 70 };
  const room = Math.max(1, Math.sqrt(nodes.length / 30));
  boundingBox.w *= room;
  boundingBox.h *= room;
  cy.layout({ name: "cose", animate: false, randomize: false, nodeDimensionsIncludeLabels: true, idealEdgeLength: 70, nodeRepulsion: 40000, nodeOverlap: 20, boundingBox }).run();
  fit();

  // The same nodes as a list, for the keyboard and for screen readers.
  const list = document.getElementById("graph-node");
  for (const node of cy.nodes()) list.add(new Option(`${node.data("kind")}: ${node.data("short")}`, node.id()));
  list.addEventListener("change", () => {
    const chosen = cy.getElementById(list.value);
    cy.$(":selected").unselect();
    chosen.select();
  });
  const hint = graph.left_out ? `${about.textContent} ${graph.left_out} lesser nodes are left out.` : about.textContent;
  about.textContent = hint;
  cy.on("select", "node", ({ target }) => {
    cy.elements().addClass("faded");
    target.closedNeighborhood().removeClass("faded");
    list.value = target.id();
    describe(target);
  });
  cy.on("unselect", "node", () => {
    cy.elements().removeClass("faded");
    about.textContent = hint;
    list.value = "";
  });
  cy.on("dbltap", "node", ({ target }) => location.assign(target.data("url")));
  for (const button of document.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", () => {
      const by = Number(button.dataset.zoom);
      if (by) cy.zoom({ level: cy.zoom() * by, renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 } });
      else fit();
    });
  }
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => cy.style(style()));
  frame.dataset.nodes = nodes.length;
}

if (frame) {
  const watcher = new IntersectionObserver((seen) => {
    if (!seen.some((entry) => entry.isIntersecting)) return;
    watcher.disconnect();
    draw().catch((error) => (about.textContent = `The graph could not be drawn: ${error.message}`));
  }, { rootMargin: "200px" });
  watcher.observe(frame);
}
