"use strict";

const bytesOf = (base64) => {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
};

const unpack = (base64) => {
  const packed = new Response(bytesOf(base64)).body;
  return new Response(packed.pipeThrough(new DecompressionStream("gzip"))).text();
};

// Times become text, because Plotly would shift numbers into the reader's time zone.
function arrayOf({ time, shape, data }) {
  const { buffer } = bytesOf(data);
  if (time) return Array.from(new Float64Array(buffer), (ms) => new Date(ms).toISOString().slice(0, -1));
  const values = Array.from(new Float32Array(buffer), (x) => (Number.isFinite(x) ? x : null));
  if (shape.length === 1) return values;
  return Array.from({ length: shape[0] }, (_, row) => values.slice(row * shape[1], (row + 1) * shape[1]));
}

const template = JSON.parse(document.getElementById("look").textContent);
const config = { responsive: true, displayModeBar: false, showTips: false, doubleClick: "autosize", typesetMath: false };

async function draw(figure) {
  const { views, arrays } = JSON.parse(await unpack(figure.dataset.charts));
  const withArrays = (_, value) => (value?.stored === undefined ? value : arrayOf(arrays[value.stored]));
  const show = async (view) => {
    for (const [at, place] of figure.querySelectorAll(".chart").entries()) {
      const { data, layout } = JSON.parse(JSON.stringify(view[at]), withArrays);
      place.style.height = `${view[at].height}px`;
      await Plotly.newPlot(place, data, { ...layout, template }, config);
    }
  };
  const picker = figure.querySelector("select");
  picker?.addEventListener("change", () => show(views[picker.selectedIndex]));
  await show(views[picker?.selectedIndex ?? 0]);
}

function apologise(figure, error) {
  const textContent = `This chart could not be drawn. The forecast is not affected. ${error}`;
  figure.replaceChildren(Object.assign(document.createElement("p"), { className: "failed", textContent }));
}

async function loadLibrary() {
  const textContent = await unpack(document.getElementById("library").textContent);
  document.head.append(Object.assign(document.createElement("script"), { textContent }));
}

async function drawAll() {
  const library = loadLibrary();
  for (const figure of document.querySelectorAll(".figure")) {
    await library.then(() => draw(figure)).catch((error) => apologise(figure, error));
  }
  document.body.dataset.drawn = "";
}

// A link to "#section" would leave the page where it is shown in a frame, as in MLflow.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    document.querySelector(link.hash).scrollIntoView({ behavior: "smooth" });
  });
}

drawAll();
