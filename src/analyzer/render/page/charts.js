// The page's three kinds of picture. Names reach the document only as text nodes, never as markup.
"use strict";

const PALETTE = ["#3b7ddd", "#e8833a", "#2ca58d", "#c65bb0", "#8a6fdf", "#b89b1e", "#de5561", "#7a8794"];
const number = value => value.toLocaleString("en");
const clip = (text, length) => (text.length > length ? text.slice(0, length - 1) + "…" : text);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(child => child != null));
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function groupBy(rows, key) {
  const groups = new Map();
  for (const row of rows) groups.get(row[key])?.push(row) ?? groups.set(row[key], [row]);
  return groups;
}

// DESCRIBE gives the text for a pointer event.
function addTip(node, describe) {
  const tip = document.getElementById("tip");
  node.addEventListener("pointermove", event => {
    tip.textContent = describe(event);
    tip.hidden = false;
    tip.style.left = Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)) + "px";
    tip.style.top = Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4) + "px";
  });
  for (const type of ["pointerleave", "click"]) node.addEventListener(type, () => (tip.hidden = true));
}

// Round whole numbers that cover LOW to HIGH.
function ticks(low, high, wanted) {
  const rough = Math.max((high - low) / wanted, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough);
  const values = [Math.floor(low / step) * step];
  do values.push(values.at(-1) + step);
  while (values.at(-1) < high);
  return values;
}

// Each series has a color and points {x, y}, in order, which may have a range {low, high} and
// a mark. A value holds until the next point. DESCRIBE gives the text for an x.
function stepChart({ series, width, height, unit, describe }) {
  const all = series.flatMap(line => line.points);
  const rows = ticks(Math.min(0, ...all.map(p => p.low ?? p.y)), Math.max(...all.map(p => p.high ?? p.y)), 4);
  const [left, right, top, bottom] = [16 + 7 * number(rows.at(-1)).length, width - 24, 10, height - 38];
  const last = Math.max(...all.map(p => p.x)), end = last + Math.max(1, last / 100);
  const toX = x => left + (x / end) * (right - left);
  const toY = y => bottom - ((y - rows[0]) / (rows.at(-1) - rows[0])) * (bottom - top);
  const step = p => `H${toX(p.x)}` + [p.low, p.high, p.y].map(y => `V${toY(y ?? p.y)}`).join("");
  const cursor = svg("line", { class: "cursor", y1: top, y2: bottom, x1: -1, x2: -1 });
  const chart = svg("svg", { width, height, role: "img", "aria-label": `A chart over ${unit}` },
    rows.flatMap(y => [
      svg("line", { class: "grid", x1: left, x2: right, y1: toY(y), y2: toY(y) }),
      svg("text", { x: left - 8, y: toY(y) + 4, "text-anchor": "end" }, number(y))]),
    ticks(0, last, width / 130).filter(x => x <= last).map(x =>
      svg("text", { x: toX(x), y: bottom + 17, "text-anchor": "middle" }, number(x))),
    svg("text", { x: (left + right) / 2, y: height - 4, "text-anchor": "middle" }, unit),
    series.map(line => svg("path", {
      class: "series", stroke: line.color, d: `M${left} ${toY(0)}${line.points.map(step).join("")}H${right}` })),
    all.filter(p => p.isMarked).map(p => svg("circle", { class: "mark", r: 6, cx: toX(p.x), cy: toY(p.y) })),
    cursor);
  addTip(chart, event => {
    const share = (event.clientX - chart.getBoundingClientRect().left - left) / (right - left);
    const x = Math.min(Math.max(Math.round(share * end), 1), last);
    fill(cursor, { x1: toX(x), x2: toX(x) }, []);
    return describe(x);
  });
  return chart;
}

// ROWS are [depth, name, outstanding, at fault], depth first.
function flameTree(rows) {
  const path = [];
  return rows.map(([depth, name, value, lost]) => {
    const parent = path[depth - 1];
    const node = { depth, name, value, lost, parent, start: parent ? parent.start + parent.used : 0, used: 0 };
    if (parent) parent.used += value;
    return (path[depth] = node);
  });
}

// Draws the callers of FOCUS, itself and its callees.
function drawFlame(target, nodes, focus) {
  const ROW = 22, LEAST_SHARE = 0.002;
  const boxes = nodes.flatMap(node => {
    const from = Math.max((node.start - focus.start) / focus.value, 0);
    const to = Math.min((node.start + node.value - focus.start) / focus.value, 1);
    if (to - from < LEAST_SHARE) return [];
    const box = html("button", {
      style: `left:${from * 100}%;width:${(to - from) * 100}%;top:${node.depth * ROW}px;` +
        `--lost:${(node.lost / node.value) * 100}%` }, node.name);
    box.addEventListener("click", () => drawFlame(target, nodes, node));
    addTip(box, () => `${node.name}\n${number(node.value)} outstanding, ${number(node.lost)} lost`);
    return [{ box, depth: node.depth }];
  });
  target.style.height = (boxes.reduce((most, { depth }) => Math.max(most, depth), 0) + 1) * ROW + "px";
  target.replaceChildren();
  for (const { box } of boxes) target.append(box);
}

// Puts each object in the column after its nearest holder's, and a global just before its object.
// A ring starts anywhere.
function graphColumns(edges) {
  const held = groupBy(edges, "holder"), nodes = new Map(), columns = [];
  const place = (name, kind, column) => {
    if (nodes.has(name)) return [];
    nodes.set(name, { name, kind, column, label: clip(name, 44) });
    (columns[column] ??= []).push(nodes.get(name));
    return [name];
  };
  const spread = queue => {
    for (const name of queue)
      for (const edge of held.get(name) ?? [])
        queue.push(...place(edge.object, "object", nodes.get(name).column + 1));
  };
  const ofKind = kind => edges.filter(edge => edge.kind === kind);
  spread(ofKind("line").flatMap(edge => place(edge.holder, edge.kind, 0)));
  for (const edge of ofKind("object")) spread(place(edge.holder, edge.kind, 0));
  for (const edge of ofKind("global"))
    spread(place(edge.holder, edge.kind, Math.max((nodes.get(edge.object)?.column ?? 0) - 1, 0)));
  return { nodes, columns };
}

const edgeLabel = edge =>
  clip(edge.kind === "line" ? "lost" : edge.member ?? "", 20) + (edge.refs > 1 ? ` ×${number(edge.refs)}` : "");

// A forward edge runs between facing sides; any other loops below its ends.
function edgeShape(from, to) {
  if (to.column > from.column) {
    const [x1, x2] = [from.x + from.width, to.x], middle = (x1 + x2) / 2;
    return { d: `M${x1} ${from.y}C${middle} ${from.y} ${middle} ${to.y} ${x2} ${to.y}`,
      x: middle + (x2 - x1) / 10, y: from.y + (to.y - from.y) * 0.7 - 5 };
  }
  const [x1, x2] = [from.x + from.width * 0.65, to.x + to.width * 0.35];
  const [y1, y2] = [from.y + 14, to.y + 14], low = Math.max(y1, y2) + 30;
  return { d: `M${x1} ${y1}C${x1} ${low} ${x2} ${low} ${x2} ${y2}`, x: (x1 + x2) / 2, y: low + 4 };
}

function holderGraph(edges) {
  const CHARACTER = 7.3;
  const { nodes, columns } = graphColumns(edges);
  const hasLoop = edges.some(edge => nodes.get(edge.object).column <= nodes.get(edge.holder).column);
  const pitch = hasLoop ? 70 : 40, height = Math.max(...columns.map(column => column.length)) * pitch;
  const gap = 56 + CHARACTER * Math.max(...edges.map(edge => edgeLabel(edge).length));
  let x = 0;
  for (const column of columns) {
    const width = 20 + CHARACTER * Math.max(...column.map(node => node.label.length));
    const top = (height - column.length * pitch) / 2 + 20;
    column.forEach((node, row) => Object.assign(node, { x, width, y: top + row * pitch }));
    x += width + gap;
  }
  const shapes = edges.map(edge => ({ edge, ...edgeShape(nodes.get(edge.holder), nodes.get(edge.object)) }));
  return svg("svg", { width: x - gap, height: height + 4, role: "img", "aria-label": "Who holds whom" },
    svg("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 7, markerHeight: 7, orient: "auto" },
      svg("path", { d: "M0 0L8 4L0 8z" })),
    shapes.map(({ edge, d }) => svg("path", { class: edge.kind, d, "marker-end": "url(#arrow)" })),
    [...nodes.values()].map(node => svg("g", { class: node.kind },
      svg("title", {}, node.name),
      svg("rect", { x: node.x, y: node.y - 14, width: node.width, height: 28, rx: 6 }),
      svg("text", { x: node.x + node.width / 2, y: node.y + 4, "text-anchor": "middle" }, node.label))),
    shapes.map(shape =>
      svg("text", { class: "label", x: shape.x, y: shape.y, "text-anchor": "middle" }, edgeLabel(shape.edge))));
}
