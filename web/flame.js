// flame.js: drawFlame(element, profile) draws the data of agent/profile/flame.h as a flame graph,
// with callers above and callees below.
"use strict";

function flameNode(name, kind, parent) {
  return {name, kind, parent, depth: parent ? parent.depth + 1 : 0, total: 0, children: new Map()};
}

function flameKind(depth, name, offset) {
  if (depth === 1) return "process";
  if (name === "" || (offset === null && name.startsWith("["))) return "unknown";
  if (offset === null) return "managed";
  return /\.sys$|^(ntoskrnl|ntkrnl\w+|ntkrpamp)\.exe$|^hal\w*\.dll$/i.test(name) ? "kernel" : "user";
}

// Without offsets, calls that stay within a module become one frame.
function flameTree(profile, showsOffsets) {
  const root = flameNode("All", "process", null);
  root.total = profile.total;
  const path = [root];
  for (const [depth, index, offset, total] of profile.frames) {
    const parent = path[depth - 1];
    const base = profile.names[index];
    const kind = flameKind(depth, base, offset);
    const isMerged = offset !== null && !showsOffsets;
    const name = offset === null || isMerged ? base || "[unknown]"
                                             : `${base}${base && "+"}0x${offset}`;
    if (isMerged && parent.kind === kind && parent.name === name) {
      path[depth] = parent;
      continue;
    }
    if (!parent.children.has(name)) parent.children.set(name, flameNode(name, kind, parent));
    path[depth] = parent.children.get(name);
    path[depth].total += total;
  }
  const arrange = (node) => {
    node.children = [...node.children.values()].sort((a, b) => b.total - a.total);
    node.children.forEach(arrange);
  };
  arrange(root);
  return root;
}

// Marks the frames that match, and returns in how many stacks one does.
function flameSearch(node, text) {
  node.matches = text !== "" && node.parent !== null && node.name.toLowerCase().includes(text);
  const below = node.children.reduce((sum, child) => sum + flameSearch(child, text), 0);
  return node.matches ? node.total : below;
}

// Methods differ at their ends, so one that does not fit loses its outer namespaces first.
function flameLabel(node, pixels) {
  const CHARACTER_PIXELS = 6.5;
  const parts = node.kind === "managed" ? node.name.split(/(?<!\.)\./) : [node.name];
  while (parts.length > 1 && (parts.join(".").length + 2) * CHARACTER_PIXELS > pixels) parts.shift();
  return parts.join(".");
}

function flameGaps({stackless, halved, unnamed, unit, frames, names}) {
  const truncated = frames.reduce(
    (sum, [, index, , total]) => sum + (names[index] === "[truncated]" ? total : 0), 0);
  const gaps = phrases([
    [stackless, unit, "without a stack"],
    [halved, "stack", "without the kernel or the user half"],
    [truncated, "stack", "cut short for a limit"],
    [unnamed, "event", "about modules or methods that could not be used"],
  ]);
  return gaps.length > 0 && el("p.muted.flame-gaps", `Gaps: ${gaps.join("; ")}.`);
}

function drawFlame(element, profile) {
  const ROW_PIXELS = 22;
  const LEAST_PIXELS = 2;
  const LABEL_PIXELS = 28;
  const KINDS = {user: "User mode", managed: ".NET", kernel: "Kernel", unknown: "Unknown"};

  let root = flameTree(profile, false);
  let zoomed = root;
  let current = root; // The one frame that Tab reaches.
  let buttons = new Map();
  let drawnWidth = 0;

  const search = el("input.flame-search", {
    type: "search", placeholder: "Search frames", "aria-label": "Search frames", oninput: draw});
  const offsets = el("input.flame-offsets", {type: "checkbox", onchange: regroup});
  const reset = el("button.flame-reset", {type: "button", onclick: clear}, "Reset");
  const found = el("span.flame-found.muted", {role: "status"});
  const status = el("p.flame-status");
  const graph = el("div.flame-graph", {
    role: "group", "aria-label": "Flame graph", onmouseleave: () => describe(current)});
  element.replaceChildren(el("div.flame", {onkeydown: press},
    el("div.flame-tools", search, el("label", offsets, " Offsets"), reset, found,
      el("span.flame-legend.muted",
        Object.entries(KINDS).map(([kind, label]) => el(`span.flame-${kind}`, label)))),
    status, graph,
    el("p.muted", "Callees hang below their callers. Click a frame or press Enter to zoom; " +
      "the arrow keys move, / searches and Escape resets."),
    flameGaps(profile)));

  function amount(count) {
    const share = (100 * count / profile.total).toFixed(1);
    return `${plural(count, profile.unit)} (${share}%)`;
  }

  function describe(node) {
    const own = node.children.reduce((left, child) => left - child.total, node.total);
    status.replaceChildren(el("b", node.name),
      el("span", `${amount(node.total)}${own > 0 ? `, ${formatCount(own)} in itself` : ""}`));
  }

  function addFrame(node, left, width) {
    const button = el(`button.flame-frame.flame-${node.kind}`, {
      type: "button", tabindex: -1, "aria-label": `${node.name}, ${amount(node.total)}`,
      title: `${node.name}\n${amount(node.total)}`,
      style: {left: `${100 * left}%`, width: `${100 * width}%`, top: `${node.depth * ROW_PIXELS}px`},
      onclick: () => zoom(node), onmousemove: () => describe(node),
    }, width * drawnWidth >= LABEL_PIXELS && el("span", flameLabel(node, width * drawnWidth)));
    button.classList.toggle("flame-match", node.matches);
    button.classList.toggle("flame-above", node.depth < zoomed.depth);
    buttons.set(node, graph.appendChild(button));
  }

  // Returns the depth of the lowest frame.
  function addTree(node, left) {
    addFrame(node, left, node.total / zoomed.total);
    let lowest = node.depth;
    for (const child of node.children) {
      if (child.total / zoomed.total * drawnWidth < LEAST_PIXELS) break;
      lowest = Math.max(lowest, addTree(child, left));
      left += child.total / zoomed.total;
    }
    return lowest;
  }

  function draw() {
    const hadFocus = graph.contains(document.activeElement);
    const text = search.value.trim().toLowerCase();
    const matched = flameSearch(root, text);
    found.textContent = text === "" ? "" : matched > 0 ? `In ${amount(matched)}` : "No match";
    graph.classList.toggle("flame-searching", text !== "");
    drawnWidth = graph.clientWidth || 1000; // It has none before it is in the document.
    buttons = new Map();
    graph.replaceChildren();
    for (let node = zoomed.parent; node !== null; node = node.parent) addFrame(node, 0, 1);
    graph.style.height = `${(addTree(zoomed, 0) + 1) * ROW_PIXELS}px`;
    moveTo(buttons.has(current) ? current : zoomed, hadFocus);
  }

  function moveTo(node, takesFocus) {
    buttons.get(current)?.setAttribute("tabindex", -1);
    current = node;
    buttons.get(node).setAttribute("tabindex", 0);
    if (takesFocus) buttons.get(node).focus();
    describe(node);
  }

  function zoom(node) {
    zoomed = current = node;
    draw();
  }

  function clear() {
    search.value = "";
    zoom(root);
  }

  // A zoom cannot be kept below its process, whose frames are others now.
  function regroup() {
    let process = zoomed;
    while (process.depth > 1) process = process.parent;
    root = flameTree(profile, offsets.checked);
    zoom(root.children.find((child) => child.name === process.name) ?? root);
  }

  function neighbour(key) {
    const row = [...buttons.keys()].filter((node) => node.depth === current.depth);
    return {
      ArrowUp: current.parent,
      ArrowDown: current.children.find((child) => buttons.has(child)),
      ArrowLeft: row[row.indexOf(current) - 1],
      ArrowRight: row[row.indexOf(current) + 1],
    }[key];
  }

  function press(event) {
    const isInGraph = graph.contains(event.target);
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape") clear();
    else if (isInGraph && event.key === "/") search.focus();
    else if (isInGraph && event.key.startsWith("Arrow")) moveTo(neighbour(event.key) ?? current, true);
    else return;
    event.preventDefault();
  }

  draw();
  new ResizeObserver(() => {
    if (graph.clientWidth !== drawnWidth) requestAnimationFrame(draw);
  }).observe(graph);
}
