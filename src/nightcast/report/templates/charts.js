// Draws a `Chart` of charts.py as SVG. Text is only ever set as text, never as markup.

const NARROW = 440, LETTER = 6.8;

function element(parent, tag, className = "", textContent = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
}

function shape(parent, tag, attributes, text = "") {
  const made = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

// A mark's points. Bars get the ends between which they are drawn.
function pointsOf(chart) {
  const stacks = new Map();
  return chart.marks.map((mark) => Array.from(mark.x, (x, at) => {
    const point = { mark, x, y: mark.y[at], lower: mark.lower?.[at], upper: mark.upper?.[at], label: mark.labels?.[at] };
    if (mark.kind !== "bars") return point;
    const key = `${at} ${point.y < 0}`, base = stacks.get(key) ?? 0;
    if (chart.stacked) stacks.set(key, base + (point.y || 0));
    return { ...point, base, top: base + point.y };
  }));
}

// The stretches between gaps.
function runsOf(points, name) {
  const runs = [[]];
  for (const point of points) Number.isFinite(point[name]) ? runs.at(-1).push(point) : runs.push([]);
  return runs.filter((run) => run.length);
}

function drawPoints(layer, mark, points, { at }) {
  const path = (run, name) => run.map((point) => at(point.x, point[name])).join("L");
  const bounds = mark.kind === "dots" ? points.map((point) => [point]) : runsOf(points, "lower");
  for (const run of bounds.filter(([point]) => Number.isFinite(point.lower))) {
    const d = `M${path(run, "lower")}L${path([...run].reverse(), "upper")}Z`;
    const look = mark.band ? { opacity: 0.18, "stroke-width": run.length > 1 ? 0 : 10 } : { "stroke-width": 1.5 };
    shape(layer, "path", { d, ...look });
  }
  const runs = runsOf(points, "y");
  if (mark.kind === "line") {
    const d = runs.map((run) => `M${path(run, "y")}`).join("");
    shape(layer, "path", { d, fill: "none", "stroke-width": mark.width, "stroke-dasharray": mark.dotted ? "2 3" : "" });
  }
  for (const point of (mark.radius ? runs : runs.filter((run) => run.length === 1)).flat()) {
    const [cx, cy] = at(point.x, point.y);
    shape(layer, "circle", { cx, cy, r: mark.radius || 1 + mark.width, stroke: "none" });
  }
}

function drawBox(layer, [x1, y1], [x2, y2], opacity = 1) {
  shape(layer, "path", { d: `M${x1},${y1}H${x2}V${y2}H${x1}Z`, stroke: "none", opacity });
}

function drawBars(layer, mark, points, { at, chart, spacing }) {
  const beside = chart.stacked ? [mark] : chart.marks.filter((other) => other.kind === "bars");
  const width = (0.8 * spacing) / beside.length, offset = width * beside.indexOf(mark) - 0.4 * spacing;
  for (const { x, base, top } of points.filter((point) => point.y)) drawBox(layer, at(x + offset, base), at(x + offset + width, top));
}

function drawCells(layer, { x, y, counts }, _, { at }) {
  const most = Math.log1p(Math.max(...counts));
  counts.forEach((count, cell) => {
    const i = Math.floor(cell / (y.length - 1)), j = cell % (y.length - 1);
    if (count) drawBox(layer, at(x[i], y[j]), at(x[i + 1], y[j + 1]), (Math.log1p(count) / most).toFixed(2));
  });
}

// Draws the axes, and returns the scales with `at`, from a mark's x and y to pixels.
function drawAxes(svg, chart, extents, width) {
  const [across, up] = chart.sideways ? ["y", "x"] : ["x", "y"], bottom = chart.height - 22;
  const letters = Math.floor((0.45 * width) / LETTER);
  const cut = (text) => (text.length > letters ? `${text.slice(0, letters - 1)}…` : text);
  const upTicks = ticksOf(chart[up], extents[up], chart.sideways ? Infinity : Math.max(bottom / 38, 3));
  const left = 12 + LETTER * Math.max(...upTicks.map(([, text]) => cut(text).length), 1);
  const scales = {
    [across]: scaleOf(chart[across], extents[across], [left, width - 8]),
    [up]: scaleOf(chart[up], extents[up], chart.sideways ? [6, bottom] : [bottom, 6]),
  };
  const rule = (name, value, kind) => {
    const place = scales[name](value);
    shape(svg, "path", { class: kind, d: name === up ? `M${left},${place}H${width - 8}` : `M${place},6V${bottom}` });
  };
  for (const [value, text] of upTicks) {
    if (!chart.sideways) rule(up, value, value ? "rule" : "base");
    shape(svg, "text", { x: left - 8, y: scales[up](value) + 4, "text-anchor": "end" }, cut(text));
  }
  let taken = -Infinity;
  const longest = Math.max(...(chart[across].labels ?? ["-".repeat(chart[across].time ? 10 : 7)]).map((text) => cut(text).length));
  for (const [value, text] of ticksOf(chart[across], extents[across], Math.max((width - left) / (LETTER * longest + 10), 2))) {
    if (chart.sideways) rule(across, value, value ? "rule" : "base");
    const half = (LETTER * cut(text).length) / 2;
    const x = Math.max(Math.min(scales[across](value), width - half - 2), half + 2);
    if (x - half < taken + 4) continue;
    shape(svg, "text", { x, y: bottom + 17, "text-anchor": "middle" }, cut(text));
    taken = x + half;
  }
  for (const name of ["x", "y"]) if ("guide" in chart[name]) rule(name, chart[name].guide, "guide");
  const at = (x, y) => (chart.sideways ? [scales.y(y), scales.x(x)] : [scales.x(x), scales.y(y)]);
  return { scales, at };
}

function drawLegend(place, chart) {
  const top = element(place, "div", "legend");
  element(top, "span", "axis-title", chart[chart.sideways ? "x" : "y"].title);
  const named = chart.marks.filter((mark) => mark.name);
  if (!chart.legend || named.length < 2) return top;
  const key = (text, kind, colour) => (element(top, "span", `key ${kind}`, text).style.cssText = `--colour: ${colour}`);
  for (const mark of named) {
    key(mark.name, mark.dotted ? "dotted" : mark.kind, mark.colour);
    if (mark.band && mark.lower.some(Number.isFinite)) key(mark.band, "band", mark.colour);
  }
  return top;
}

// The values at the position nearest to the pointer.
function addTooltip(place, svg, chart, points, { scales }) {
  const shown = points.filter((point) => Number.isFinite(point.y) && point.mark.kind !== "cells");
  if (!shown.length || chart.marks.some((mark) => mark.kind !== "bars" && !mark.name && !mark.lower)) return;
  const tip = Object.assign(element(place, "div", "tooltip"), { hidden: true });
  svg.onpointerleave = (event) => (tip.hidden = event.pointerType === "mouse");
  svg.onpointermove = svg.onclick = (event) => {
    const box = svg.getBoundingClientRect(), [left, top] = [event.clientX - box.left, event.clientY - box.top];
    const distance = (point) => Math.abs(scales.x(point.x) - (chart.sideways ? top : left));
    const { x } = shown.reduce((best, point) => (distance(point) < distance(best) ? point : best));
    tip.replaceChildren();
    element(tip, "strong", "", valueText(chart.x, x));
    for (const { mark, label, y, lower, upper } of shown.filter((point) => point.x === x)) {
      const range = Number.isFinite(lower) ? ` (${valueText(chart.y, lower)} to ${valueText(chart.y, upper)})` : "";
      element(tip, "div", "", [label ?? mark.name, valueText(chart.y, y) + range].filter(Boolean).join(": "));
    }
    tip.hidden = false;
    const wanted = left < box.width / 2 ? left + 14 : left - 14 - tip.offsetWidth;
    tip.style.cssText = `left: ${Math.max(Math.min(wanted, box.width - tip.offsetWidth), 0)}px; top: ${place.clientHeight - box.height + top - 50}px`;
  };
}

function addZoom(place, svg, legend, chart, { scales }, isZoomed) {
  const showAll = () => drawChart(place, chart, [-Infinity, Infinity]);
  if (isZoomed) element(legend, "button", "", "Show all").onclick = svg.ondblclick = showAll;
  svg.classList.add("zoom");
  svg.onpointerdown = ({ offsetX: from, pointerId }) => {
    const box = shape(svg, "rect", { class: "dragged", height: chart.height - 22 });
    svg.setPointerCapture(pointerId);
    const stretch = ({ offsetX }) => {
      box.setAttribute("x", Math.min(from, offsetX));
      box.setAttribute("width", Math.abs(offsetX - from));
    };
    svg.addEventListener("pointermove", stretch);
    svg.onlostpointercapture = () => (box.remove(), svg.removeEventListener("pointermove", stretch));
    svg.onpointerup = ({ offsetX: to }) => {
      if (Math.abs(to - from) > 10) drawChart(place, chart, [Math.min(from, to), Math.max(from, to)].map(scales.x.invert));
    };
  };
}

function drawChart(place, chart, span) {
  place.replaceChildren();
  const width = place.clientWidth;
  chart = { ...chart, x: { ...chart.x, anchor: chart.marks[0].x.at(-1) } }; // Weekly ticks fall on the data's weekday.
  if (width < NARROW && !chart.sideways) chart.height = Math.min(chart.height, 200);
  const [from, to] = span ?? [(width < NARROW ? chart.x.narrow : chart.x.start) ?? -Infinity, Infinity];
  const every = pointsOf(chart), byMark = every.map((own) => own.filter(({ x }) => from <= x && x <= to));
  const points = byMark.flat(), bars = byMark.find(([point]) => point?.mark.kind === "bars");
  const spacing = bars?.length > 1 ? (bars.at(-1).x - bars[0].x) / (bars.length - 1) : 1;
  const edges = chart.marks.flatMap((mark) => (mark.kind === "cells" ? [...mark.y] : []));
  const extents = {
    x: extentOf(chart.x, points.flatMap(({ x }) => (bars ? [x - spacing / 2, x + spacing / 2] : [x])), 0.02),
    y: extentOf(chart.y, [...edges, ...points.flatMap((p) => [p.top ?? p.y, p.base, p.lower, p.upper])], 0.05),
  };
  if (chart.title) element(place, "h4", "", chart.title);
  const legend = drawLegend(place, chart), svg = shape(place, "svg", { width, height: chart.height });
  const frame = { ...drawAxes(svg, chart, extents, width), chart, spacing };
  chart.marks.forEach((mark, at) => {
    const layer = shape(svg, "g", { fill: mark.colour, stroke: mark.colour, "data-name": mark.name });
    ({ bars: drawBars, cells: drawCells }[mark.kind] ?? drawPoints)(layer, mark, byMark[at], frame);
  });
  svg.append(...svg.querySelectorAll(".guide"));
  element(place, "div", "axis-title below", chart[chart.sideways ? "y" : "x"].title);
  addTooltip(place, svg, chart, points, frame);
  if (chart.zoom) addZoom(place, svg, legend, chart, frame, points.length < every.flat().length);
}
