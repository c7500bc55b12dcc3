const menus = ["table", "synthesizer", "epsilon"].map((key) => [key, document.getElementById(`pick-${key}`)]);
const plot = document.getElementById("plot");
let view;

// Each menu offers what the choices to its left have results for, and keeps its choice if it can.
function pick() {
  let picked = points;
  for (const [key, menu] of menus) {
    const wanted = menu.value || opening[key];
    const offered = [...new Set(picked.map((point) => point[key]))];
    menu.replaceChildren(...offered.map((value) => new Option(value, value, false, value === wanted)));
    picked = picked.filter((point) => point[key] === menu.value);
  }
  list(picked);
  draw(picked);
}

function list(picked) {
  const body = document.querySelector("#picked tbody");
  body.replaceChildren();
  for (const point of picked) {
    const row = body.insertRow();
    const interval = `${point.low.toFixed(1)}–${point.high.toFixed(1)}`;
    const numbers = [point.coverage.toFixed(1), interval, point.width?.toFixed(2) ?? "–", point.replications.toLocaleString("en")];
    for (const text of [point.term, point.verdict]) Object.assign(row.insertCell(), { textContent: text, className: "words" });
    for (const text of numbers) row.insertCell().textContent = text;
  }
}

function draw(picked) {
  const [{ table, synthesizer, epsilon }] = picked;
  const alike = points.filter((point) => point.table === table && point.epsilon === epsilon && point.width > 0);
  const widths = alike.map((point) => point.width);
  const domain = [0.9 * Math.min(1, ...widths), 1.1 * Math.max(2, ...widths)];
  const x = { field: "width", type: "quantitative", title: "Width ÷ the original data's", scale: { type: "log", domain, nice: false }, axis: { format: "~g", tickCount: 5, grid: false } };
  const y = (field) => ({ field, type: "quantitative", title: "Coverage (%)", scale: { domain: [0, 100] } });
  const tooltip = [{ field: "synthesizer" }, { field: "term" }, { field: "coverage" }, { field: "width" }];
  const layer = (own, mark, encoding) => ({
    data: { values: alike.filter((point) => (point.synthesizer === synthesizer) === own).map((point) => ({ ...point })) },
    mark,
    encoding: { x, y: y("coverage"), tooltip, ...encoding },
  });
  const specification = {
    description: "Coverage against width. The table beneath gives the same numbers.",
    width: plot.clientWidth || 600,
    height: 320,
    autosize: { type: "fit", contains: "padding" },
    config: { font: "system-ui, sans-serif", axis: { labelFontSize: 12, titleFontSize: 13, titleFontWeight: 400 } },
    layer: [
      { data: { values: [{ nominal: 95 }] }, mark: { type: "rule", strokeDash: [5, 3] }, encoding: { y: y("nominal") } },
      layer(false, { type: "point", shape: "diamond", color: "#555", strokeWidth: 1, size: 50, opacity: 1 }),
      layer(true, { type: "rule", color: "#00559a" }, { y: y("low"), y2: { field: "high" } }),
      layer(true, { type: "circle", color: "#00559a", size: 70, opacity: 1 }),
    ],
  };
  view?.finalize();
  view = new vega.View(vega.parse(vegaLite.compile(specification).spec), { renderer: "svg", container: plot });
  view.runAsync();
}

// The first view is of a private synthesizer if there is one, at its middle budget.
const first = points.filter((point) => point.table === points[0].table);
const start = first.find((point) => point.private) ?? first.find((point) => point.epsilon !== "∞") ?? first[0];
const budgets = first.filter((point) => point.synthesizer === start.synthesizer);
const opening = budgets[Math.floor(budgets.length / 2)];
menus.forEach(([, menu]) => menu.addEventListener("change", pick));
addEventListener("resize", pick);
pick();
