// Fills each block with its charts, and makes the page follow the reader's choice of series.

const MOST_MATCHES = 12;
const blocks = [];
let chosen = 0;

function bytesOf(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

async function unpack(base64) {
  const packed = new Response(bytesOf(base64)).body;
  return new Response(packed.pipeThrough(new DecompressionStream("gzip"))).json();
}

function withArrays(chart, arrays) {
  const arrayOf = ([data, isTime]) => new (isTime ? Float64Array : Float32Array)(bytesOf(data).buffer);
  return JSON.parse(JSON.stringify(chart), (_, value) => (value?.stored === undefined ? value : arrayOf(arrays[value.stored])));
}

function drawCharts({ place, content, arrays }) {
  const holder = place.querySelector(".charts");
  if (!holder) return;
  try {
    const charts = (content[chosen] ?? content[0]).charts[place.querySelector("select")?.selectedIndex ?? 0];
    holder.replaceChildren();
    holder.dataset.count = charts.length;
    // All places exist before any is measured, as they share the width.
    const places = charts.map(() => element(holder, "div", "chart"));
    places.forEach((own, at) => {
      Object.assign(own, { role: "img", ariaLabel: charts[at].title || holder.dataset.title, chart: withArrays(charts[at], arrays) });
      drawChart(own, own.chart);
    });
  } catch (error) {
    holder.replaceChildren();
    element(holder, "p", "failed", `This chart could not be drawn. The forecast is not affected. ${error}`);
  }
}

const listOf = (id) => JSON.parse(document.getElementById(id)?.textContent ?? "[]");
const labels = listOf("labels"), names = listOf("names");
const input = document.querySelector("search input"), matches = document.getElementById("matches");

function choose(position) {
  chosen = position;
  for (const block of blocks.filter(({ content }) => content.length > 1)) {
    block.place.innerHTML = block.content[chosen].html; // Escaped when the page was written.
    drawCharts(block);
  }
  document.getElementById("chosen").textContent = chosen ? labels[chosen] : "";
  [input.value, matches.hidden] = ["", true];
}

// Every word must occur. A whole name comes first, then whole words, then the largest.
function search(text) {
  const wordsOf = (label) => label.toLowerCase().split(/[\s,/=]+/).filter(Boolean), words = wordsOf(text);
  const found = labels.flatMap((label, at) => {
    const own = wordsOf(label), name = names[at].toLowerCase();
    if (!words.every((word) => `${own} ${name}`.includes(word))) return [];
    const isWhole = name === text.trim().toLowerCase() || `${own}` === `${words}`;
    return [{ at, rank: isWhole ? -1 : words.filter((word) => !own.includes(word)).length }];
  });
  matches.replaceChildren();
  for (const { at } of found.sort((a, b) => a.rank - b.rank).slice(0, MOST_MATCHES)) element(matches, "button", "", labels[at]).dataset.opens = at;
  if (!found.length) element(matches, "p", "note", "No match.");
  if (found.length > MOST_MATCHES) element(matches, "p", "note", `and ${numberText(found.length - MOST_MATCHES)} more`);
  const leftOut = document.getElementById("left-out");
  if (leftOut && !found.some(({ rank }) => rank < 0)) element(matches, "p", "note", leftOut.textContent);
  matches.hidden = false;
}

async function download({ file, text }) {
  const href = URL.createObjectURL(new Blob([(await unpack(text)).content], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: file }).click();
}

function onClick(event) {
  const { target } = event;
  if (target.dataset.opens && input) {
    const showsHeadline = !target.closest("search");
    choose(Number(target.dataset.opens));
    if (showsHeadline) document.getElementById("first-screen").scrollIntoView();
  } else if (target.dataset.file) {
    download(target.dataset);
  } else if (target.closest("nav a")) {
    // Following the link would leave the page where it is shown in a frame, as in MLflow.
    event.preventDefault();
    document.querySelector(target.hash).scrollIntoView({ behavior: "smooth" });
  }
  if (matches && target !== input) matches.hidden = true;
}

async function start() {
  document.body.classList.add("scripts");
  for (const place of document.querySelectorAll("[data-views]")) {
    const block = { place, ...(await unpack(place.dataset.views)) };
    place.addEventListener("change", () => drawCharts(block));
    blocks.push(block);
    drawCharts(block);
  }
  document.addEventListener("click", onClick);
  for (const kind of ["input", "focus"]) input?.addEventListener(kind, () => search(input.value));
  input?.addEventListener("keydown", ({ key }) => key === "Enter" && matches.querySelector("button")?.click());
  let width = document.body.clientWidth;
  new ResizeObserver(() => {
    if (width !== (width = document.body.clientWidth)) requestAnimationFrame(() => blocks.forEach(drawCharts));
  }).observe(document.body);
  document.body.dataset.drawn = "";
}

start();
