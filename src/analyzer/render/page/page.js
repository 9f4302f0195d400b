// Fills page.html from the data that html.c wrote. Row sets are named after their SQL report.

const MAX_EDGES = 150;
const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const holders = groupBy(data.holders, "finding");
const counts = groupBy(data.page_counts, "finding");
const timelines = groupBy(data.page_timeline, "process");

function showHeader() {
  byId("conclusion").textContent = data.conclusion;
  byId("conclusion").className = { 0: "clean", 3: "unsure" }[data.status] ?? "";
  byId("notes").textContent = data.notes;
  byId("footer").textContent = `Made by refcnt-analyze ${data.version}`;
  for (const run of data.info_traces)
    byId("runs").append(html("li", {}, html("code", {}, run.command ?? run.trace),
      ` · ${run.result} · ${number(run.events)} events · ${run.started ?? ""}`));
  document.title = `refcnt: ${data.conclusion}`;
}

function showList() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const matches = finding => {
    const text = [finding.kind, finding.headline, finding.location, finding.stack].join(" ").toLowerCase();
    return words.every(word => text.includes(word));
  };
  byId("list").replaceChildren();
  for (const finding of data.findings.filter(matches))
    byId("list").append(html("li", {}, html("a", { href: `#finding-${finding.id}` },
      html("span", { class: "kind" }, finding.kind), finding.headline,
      html("code", {}, finding.location?.split("/").at(-1), finding.function && ` in ${finding.function}`))));
  markCurrent();
}

const currentFinding = () =>
  data.findings.find(finding => location.hash === `#finding-${finding.id}`) ?? data.findings[0];

function markCurrent() {
  const hash = `#finding-${currentFinding().id}`;
  for (const link of byId("list").querySelectorAll("a")) link.setAttribute("aria-current", link.hash === hash);
}

function sourceView(finding) {
  return html("pre", { class: "source" }, finding.source.map((text, i) => {
    const line = finding.firstLine + i;
    return html("div", line === finding.line ? { class: "blamed" } : {}, html("span", {}, line), text);
  }));
}

function holderView(edges) {
  const more = edges.length > MAX_EDGES ? ` (${MAX_EDGES} of ${number(edges.length)} links)` : "";
  return [html("h4", {}, "Who holds whom" + more),
    html("div", { class: "graph" }, holderGraph(edges.slice(0, MAX_EDGES)))];
}

function countView(finding, steps) {
  const points = steps.map(step =>
    ({ x: step.event, y: step.count, low: step.low, high: step.high, isMarked: step.at_fault }));
  const describe = x => {
    const step = steps.find(candidate => candidate.event >= x);
    return `event ${number(step.event)}: ${step.op}, count ${number(step.count)}\n${step.location ?? ""}`;
  };
  const width = byId("detail").clientWidth - 36;
  const marked = points.some(point => point.isMarked) ? "; the dot is the event at fault" : "";
  return [html("h4", {}, `The count of ${finding.example}${marked}`),
    stepChart({ series: [{ color: PALETTE[0], points }], width, height: 190, unit: "its events", describe })];
}

function showFinding() {
  const finding = currentFinding();
  byId("detail").replaceChildren(html("div", {},
    html("h3", {}, html("span", { class: "kind" }, finding.kind), finding.headline),
    html("p", { class: "where" }, html("code", {}, finding.location), finding.function && ` in ${finding.function}`),
    finding.source && sourceView(finding),
    html("pre", {}, finding.evidence.replace(/^ {2}/gm, "")),
    holders.has(finding.id) ? holderView(holders.get(finding.id)) : null,
    counts.has(finding.id) ? countView(finding, counts.get(finding.id)) : null,
    html("details", {}, html("summary", {}, "Stack"), html("pre", {}, finding.stack)),
    html("h4", {}, "Next"),
    html("pre", { class: "command" }, finding.command)));
  markCurrent();
}

function showTimeline() {
  const types = groupBy([...timelines.values()][byId("process").selectedIndex], "type");
  const series = [...types].map(([name, rows], i) =>
    ({ name, color: PALETTE[i], points: rows.map(row => ({ x: row.stamp, y: row.alive })) }));
  const describe = x => series.map(({ name, points }) =>
    `${number(points.findLast(point => point.x <= x)?.y ?? 0)} ${name}`).join("\n");
  const width = byId("timeline-chart").clientWidth;
  byId("timeline-chart").replaceChildren(
    stepChart({ series, width, height: 260, unit: "events in the process", describe }),
    html("div", { class: "legend" },
      series.map(({ name, color }) => html("span", { class: "key", style: `--color:${color}` }, name))));
}

function showSummary() {
  const columns = Object.keys(data.summary[0]);
  const cell = (row, column) => html("td", column === "leaked" && row.leaked ? { class: "fault" } : {},
    column === "type" ? row.type : number(row[column]));
  byId("summary").append(html("tr", {}, columns.map(column => html("th", {}, column))),
    ...data.summary.map(row => html("tr", {}, columns.map(column => cell(row, column)))));
}

function startFindings() {
  const omitted = data.total - data.findings.length;
  byId("omitted").textContent = omitted ? `${number(omitted)} more; --limit 0 includes all` : "";
  byId("search").addEventListener("input", showList);
  for (const type of ["hashchange", "resize"]) addEventListener(type, showFinding);
  showList();
  showFinding();
}

function startFlame() {
  const nodes = flameTree(data.flame);
  drawFlame(byId("flame-graph"), nodes, nodes[0]);
}

function startTimeline() {
  byId("process").append(...[...timelines.keys()].map(name => html("option", {}, `process ${name}`)));
  byId("process").hidden = timelines.size === 1;
  byId("process").addEventListener("change", showTimeline);
  addEventListener("resize", showTimeline);
  showTimeline();
}

showHeader();
for (const [id, hasData, start] of [
  ["findings", data.findings.length, startFindings],
  ["flame", data.flame.length > 1, startFlame],
  ["timeline", timelines.size, startTimeline],
  ["types", data.summary.length, showSummary],
]) {
  byId(id).hidden = !hasData;
  if (hasData) start();
}
