"use strict";
// Names are other people's text, so they only ever enter the page as text nodes.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("report").textContent);
const { tensors, settings } = report;
const nm = settings.nm.join(":");
const natural = new Intl.Collator("en", { numeric: true }).compare;
const digits = new Intl.NumberFormat("en");
const grouped = (count) => (count === null ? "" : digits.format(count));
const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);
const shapeOf = (tensor) => `[${tensor.shape.join(", ")}]`;
const FULL = 63;
const PAGE = 2000;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function percent(part, whole) {
  if (whole === 0) return "-";
  if (part === 0 || part === whole) return part === 0 ? "0%" : "100%";
  const text = (Math.round((10000 * part) / whole) / 100).toFixed(2);
  return { "0.00": "<0.01%", "100.00": ">99.99%" }[text] ?? `${text}%`;
}

function bar(share) {
  const fill = make("i");
  fill.style.width = `${100 * share}%`;
  return make("span", "bar", fill);
}

function showSummary() {
  const title = report.paths.slice(0, 3).join(", ") + (report.paths.length > 3 ? ", …" : "") ||
    "arrays in memory";
  document.title = `Sparsity of ${title}`;
  byId("paths").textContent = title;
  const zero = settings.threshold ? `|x| ≤ ${settings.threshold}` : "exactly 0 or −0";
  const axis = settings.nm_axis ?? "inputs";
  const along = { inputs: "each weight's inputs", flat: "flat rows" }[axis] ?? `axis ${axis}`;
  const flags = [
    ...(settings.weights ? ["--weights"] : []),
    ...settings.include.map((glob) => `--include '${glob}'`),
    ...settings.exclude.map((glob) => `--exclude '${glob}'`),
  ];
  byId("settings").textContent = `Zero is ${zero}. ${nm} groups run along ${along}.` +
    (flags.length > 0 ? ` Only what ${flags.join(" ")} selects is shown.` : "");

  const matrices = tensors.filter((tensor) => tensor.zero_rows !== null);
  const slices = (axis) => grouped(matrices.reduce((total, m) => total + m.shape[axis], 0));
  const { zeros, elements } = report.total;
  const cards = [
    ["Zeros", report.share, `${grouped(zeros)} of ${grouped(elements)}`],
    ["Tensors", grouped(tensors.length), `${grouped(report.skipped.length)} skipped`],
    [`${nm} sparse`, grouped(matrices.filter((m) => m.nm_violations === 0).length),
      `of ${grouped(matrices.length)} of rank 2 or more`],
    ["All-zero rows", grouped(sum(matrices, "zero_rows")), `of ${slices(0)}`],
    ["All-zero columns", grouped(sum(matrices, "zero_columns")), `of ${slices(1)}`],
  ];
  for (const [label, value, detail] of cards) {
    byId("summary").append(
      make("div", "", make("dt", "", label), make("dd", "", value), make("dd", "", detail)));
  }

  for (const { file, reason } of report.errors) {
    byId("errors").append(make("li", "", `Not read: ${file}: ${reason}`));
  }
  for (const { file, name, reason } of report.skipped) {
    byId("skipped").append(make("li", "", `${name === null ? "" : `${name} in `}${file}: ${reason}`));
  }
  byId("errors").hidden = report.errors.length === 0;
  byId("left-out").hidden = report.skipped.length === 0;
}

// A layer is a name up to its first part that is a number, or else without its last part.
const layerOf = (name) => name.match(/^(.*?[./]\d+[./]|\d+[./]|.+[./])/)?.[0] ?? name;

function showLayers() {
  const layers = new Map();
  for (const tensor of tensors) {
    const prefix = layerOf(tensor.name);
    const key = `${tensor.section} ${prefix}`;
    if (!layers.has(key)) layers.set(key, { prefix, section: tensor.section, members: [] });
    layers.get(key).members.push(tensor);
  }
  for (const { prefix, section, members } of [...layers.values()].slice(0, PAGE)) {
    const zeros = sum(members, "zeros");
    const elements = sum(members, "elements");
    const label = make("span", "", prefix.replace(/[./]$/, ""));
    if (report.sections.length > 1) label.append(make("small", "faint", ` ${report.sections[section]}`));
    const button = make("button", "", label, bar(zeros / elements || 0),
      make("span", "", percent(zeros, elements)));
    button.onclick = () => {
      byId("filter").value = prefix;
      showTensors();
      byId("filter").scrollIntoView({ block: "center" });
    };
    byId("layers").append(button);
  }
  if (layers.size > PAGE) byId("layers").append(`and ${grouped(layers.size - PAGE)} more`);
}

function nameCell(tensor) {
  const remarks = report.sections.length > 1 ? [tensor.file, ...tensor.notes] : tensor.notes;
  return [tensor.name, ...remarks.map((remark) => make("small", "", remark))];
}

const deadCell = (count) => [make("span", count > 0 ? "lost" : "faint", grouped(count))];

function violationsCell({ nm_violations: count }) {
  return [count === 0 ? make("span", "good", "none") : grouped(count)];
}

// Each is a title, the field to sort by, and a cell's contents.
const COLUMNS = [
  ["Tensor", "name", nameCell],
  ["Type", "dtype", (tensor) => [tensor.dtype]],
  ["Shape", "elements", (tensor) => [shapeOf(tensor)]],
  ["Zeros", "zeros", (tensor) => [grouped(tensor.zeros)]],
  ["Share", "zero_fraction", (tensor) => [tensor.share, bar(tensor.zero_fraction ?? 0)]],
  ["Zero rows", "zero_rows", (tensor) => deadCell(tensor.zero_rows)],
  ["Zero columns", "zero_columns", (tensor) => deadCell(tensor.zero_columns)],
  [`${nm} violations`, "nm_violations", violationsCell],
];

function paint(canvas, levels, width, colourOf) {
  canvas.width = width;
  canvas.height = levels.length / width;
  const image = new ImageData(canvas.width, canvas.height);
  for (let at = 0; at < levels.length; ++at) {
    const code = levels[at] === "~" ? 92 : levels.charCodeAt(at);
    image.data.set(colourOf[code - 62], 4 * at);
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}

const palette = (colourOf) => Array.from({ length: FULL + 1 }, (_, level) => colourOf(level));
// Both jump after level 0, so that "none" is never mistaken for "few".
const DENSITY = palette((level) => {
  const mix = (sparse, dense) => (level ? sparse + (dense - sparse) * (level / FULL) ** 0.8 : 255);
  return [mix(201, 11), mix(221, 47), mix(247, 107), 255];
});
const DEAD = palette((level) => [232, 89, 12, level ? 90 + (165 * level) / FULL : 0]);

// A map is painted when it nears the window, so a long page opens at once.
const painters = new WeakMap();
const nearby = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    nearby.unobserve(target);
    painters.get(target)();
  }
}, { rootMargin: "600px" });

function figureOf(tensor) {
  const { cell, dead, density } = tensor.map;
  const [top, left, cells] = [make("canvas"), make("canvas"), make("canvas")];
  cells.title = `Each cell is ${cell[0]} × ${cell[1]} rows and columns`;
  cells.setAttribute("role", "img");
  const detail = [shapeOf(tensor), `${tensor.share} zeros`];
  if (report.sections.length > 1) detail.push(tensor.file);
  const figure = make("figure", "", make("div", "map", make("span"), top, left, cells),
    make("figcaption", "", tensor.name, make("small", "", detail.join(" · "))));
  painters.set(figure, () => {
    paint(left, dead[0], 1, DEAD);
    paint(top, dead[1], dead[1].length, DEAD);
    paint(cells, density, dead[1].length, DENSITY);
  });
  nearby.observe(figure);
  return figure;
}

const view = { field: null, direction: 1, limit: PAGE };

function compare(a, b) {
  const [x, y] = [a[view.field], b[view.field]];
  if (x === null || y === null) return (x === null) - (y === null);
  return view.direction * (typeof x === "string" ? natural(x, y) : x - y);
}

function showTensors() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const chosen = tensors.filter((tensor) => {
    const file = report.sections.length > 1 ? tensor.file : "";
    const text = `${tensor.name} ${tensor.dtype} ${file}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
  if (view.field) chosen.sort(compare);

  const rows = document.createDocumentFragment();
  const maps = document.createDocumentFragment();
  for (const tensor of chosen.slice(0, view.limit)) {
    rows.append(tensor.row ??= make("tr", "", ...COLUMNS.map(([, , of]) => make("td", "", ...of(tensor)))));
    if (tensor.map) maps.append(tensor.figure ??= figureOf(tensor));
  }
  byId("pictures").hidden = maps.childElementCount === 0;
  byId("rows").replaceChildren(rows);
  byId("maps").replaceChildren(maps);
  byId("shown").textContent = `${grouped(chosen.length)} of ${grouped(tensors.length)}, ` +
    `${percent(sum(chosen, "zeros"), sum(chosen, "elements"))} zeros`;
  byId("more").hidden = chosen.length <= view.limit;
  byId("more").textContent = `Show more than the first ${grouped(view.limit)} tensors`;
}

for (const [title, field] of COLUMNS) {
  const head = make("th", "", make("button", "", title));
  head.onclick = () => {
    const first = field === "name" || field === "dtype" ? 1 : -1;
    view.direction = view.field === field ? -view.direction : first;
    view.field = field;
    for (const other of byId("head").children) other.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", view.direction > 0 ? "ascending" : "descending");
    showTensors();
  };
  byId("head").append(head);
}
byId("filter").oninput = showTensors;
byId("more").onclick = () => {
  view.limit += PAGE;
  showTensors();
};

showSummary();
showLayers();
showTensors();
