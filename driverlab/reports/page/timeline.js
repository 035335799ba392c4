"use strict";
// Everything from the cluster goes in through textContent, so it stays text.

const ROW = 20;
const FIXED = ["steps", "actions", "checks", "faults"];

function add(parent, tag, className, text) {
  const element = parent.appendChild(document.createElement(tag));
  element.className = className;
  if (text !== undefined) element.textContent = text;
  return element;
}

function colour(entry) {
  const data = entry.data || {};
  if (data.verdict) return { passed: entry.kind === "step" ? "blue" : "green", failed: "red" }[data.verdict] || "amber";
  if (entry.kind === "fault") return "violet";
  if (entry.kind === "csi") return data.fault ? "violet" : data.code === "OK" ? "green" : "red";
  if (entry.kind === "event") return data.type === "Warning" ? "red" : "";
  if (data.status) return "red";
  const state = entry.state || "";
  return state === "Ready" ? "green" : state === "NotReady" ? "red" : state.startsWith("init") ? "amber" : "";
}

// Each stretch in which a pod or a node kept one state becomes a bar.
function stateBars(entries, seconds) {
  const bars = [];
  for (const entry of entries.filter((each) => each.kind === "object")) {
    const last = bars[bars.length - 1];
    if (last && last.state === entry.data.state) continue;
    if (last) last.end = entry.time;
    bars.push({ ...entry, state: entry.data.state, text: entry.data.state, end: seconds });
  }
  return bars.filter((bar) => bar.state && bar.state !== "gone");
}

// The story first; then each node with its CSI calls and its pods; then other objects.
function lanesOf(history) {
  const entries = new Map();
  for (const entry of history.entries) {
    if (!entries.has(entry.lane)) entries.set(entry.lane, []);
    entries.get(entry.lane).push(entry);
  }
  const nodeOf = (name) => {
    if (name.startsWith("csi/")) return `node/${name.slice(4)}`;
    const bound = name.startsWith("pod/") && entries.get(name).find((entry) => entry.data && entry.data.node);
    return bound ? `node/${(name.match(/^pod\/([^:]*:)/) || ["", ""])[1]}${bound.data.node}` : null;
  };
  const names = [...entries.keys()];
  const lanes = FIXED.filter((name) => entries.has(name)).map((name) => ({ name }));
  for (const node of names.filter((name) => name.startsWith("node/")).sort()) {
    lanes.push({ name: node, group: true });
    lanes.push(...names.filter((name) => nodeOf(name) === node).map((name) => ({ name, inner: true })));
  }
  const placed = new Set(lanes.map((lane) => lane.name));
  const rest = names.filter((name) => !placed.has(name)).map((name) => ({ name }));
  return [...lanes, ...rest].map((lane) => ({ ...lane, entries: entries.get(lane.name) }));
}

function describe(entry, history) {
  const data = { ...entry.data };
  const until = entry.end === undefined ? "" : ` to ${entry.end.toFixed(2)} s`;
  const lines = [`${entry.time.toFixed(2)} s${until}  ${entry.lane}  ${entry.text}`];
  if (entry.command) lines.push(`$ ${entry.command.join(" ")}`);
  for (const [path, before, after] of data.changes || []) lines.push(`${path}: ${JSON.stringify(before)} → ${JSON.stringify(after)}`);
  for (const key of ["changes", "depth", "stricter"]) delete data[key];
  if (Object.keys(data).length) lines.push(JSON.stringify(data, null, 1));
  const subject = entry.lane.replace(/^\w+\/([^:]*:)?/, "");
  const near = history.logs.filter(([time]) => time > entry.time - 1.5 && time < (entry.end ?? entry.time) + 1.5);
  const own = near.filter(([, source]) => source.split("/").includes(subject));
  const shown = (own.length ? own : near).slice(0, 60);
  if (shown.length) lines.push("", "Log lines around it:", ...shown.map(([time, source, text]) => `${time.toFixed(2)} s  ${source}  ${text}`));
  return lines.join("\n");
}

function drawLane(timeline, lane, history, choose) {
  const row = add(timeline, "div", `lane${lane.group ? " group" : ""}`);
  add(row, "div", `name${lane.inner ? " inner" : ""}`, lane.name).title = lane.name;
  const marks = add(row, "div", "marks");
  const percent = (time) => `${(100 * Math.max(time, 0)) / history.seconds}%`;
  const items = [...stateBars(lane.entries, history.seconds), ...lane.entries].sort((a, b) => a.time - b.time);
  const ends = [];
  for (const entry of items) {
    const bar = entry.end !== undefined;
    const mark = add(marks, "button", `mark ${bar ? "" : "point "}${colour(entry)}`, bar ? entry.text : "");
    let level = 0;
    if (bar) {
      // Bars that overlap in time are stacked.
      level = ends.findIndex((end) => end <= entry.time + 0.001);
      if (level < 0) level = ends.length;
      ends[level] = entry.end;
      mark.style.width = percent(entry.end - entry.time);
    }
    Object.assign(mark.style, { left: percent(entry.time), top: `${level * ROW + (bar ? 2 : 19)}px` });
    mark.title = mark.ariaLabel = `${lane.name}, ${entry.time.toFixed(2)} s: ${entry.text}`;
    mark.tabIndex = -1;
    mark.addEventListener("focus", () => choose(mark, entry));
    mark.addEventListener("click", () => mark.focus());
  }
  marks.style.height = `${Math.max(ends.length * ROW + 2, 28)}px`;
  for (const time of history.failures) add(marks, "div", "moment").style.left = percent(time);
}

function move(event) {
  const mark = event.target;
  const along = { ArrowLeft: "previousElementSibling", ArrowRight: "nextElementSibling" }[event.key];
  const across = { ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling" }[event.key];
  if (!mark.matches(".mark") || !(along || across)) return;
  event.preventDefault();
  const distance = (other) => Math.abs(other.offsetLeft - mark.offsetLeft);
  const beside = across && mark.closest(".lane")[across];
  const next = along ? mark[along] : beside && [...beside.querySelectorAll(".mark")].sort((a, b) => distance(a) - distance(b))[0];
  if (next && next.matches(".mark")) next.focus();
}

function draw(scenario) {
  const source = scenario.querySelector("script");
  if (!scenario.open || !source) return;
  const history = JSON.parse(source.textContent);
  source.remove();
  history.seconds = Math.max(history.seconds, 0.01);
  const timeline = add(scenario, "div", "timeline");
  const chosen = add(scenario, "pre", "chosen", "Choose a mark, or Tab to the timeline and use the arrow keys. A red line is where a check failed.");
  if (history.truncated) chosen.textContent += " This timeline is truncated; history.json in the evidence is whole.";
  chosen.tabIndex = 0;
  chosen.ariaLive = "polite";
  const axis = add(timeline, "div", "lane");
  add(axis, "div", "name");
  const ticks = add(axis, "div", "marks");
  const step = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120].find((size) => history.seconds / size <= 12) || 600;
  for (let n = 0; n * step < 0.96 * history.seconds; n++) {
    add(ticks, "span", "tick", `${+(n * step).toFixed(1)} s`).style.left = `${(100 * n * step) / history.seconds}%`;
  }
  let current = null;
  const choose = (mark, entry) => {
    if (current) Object.assign(current, { tabIndex: -1, ariaPressed: "false" });
    current = Object.assign(mark, { tabIndex: 0, ariaPressed: "true" });
    chosen.textContent = describe(entry, history);
  };
  for (const lane of lanesOf(history)) drawLane(timeline, lane, history, choose);
  current = timeline.querySelector(".mark");
  if (current) current.tabIndex = 0;
  timeline.addEventListener("keydown", move);
}

for (const scenario of document.querySelectorAll(".scenario")) {
  scenario.addEventListener("toggle", () => draw(scenario));
  draw(scenario);
}
