const menus = ["table", "synthesizer", "epsilon"].map((key) => [key, document.getElementById(`pick-${key}`)]);
const plot = document.getElementById("plot");
const WIDEST = 100;
let view;

// Each menu offers what the choices to its left have results for. A choice that one table lacks
// comes back with the next table that has it.
function pick() {
  let picked = points;
  for (const [key, menu] of menus) {
    const offered = [...new Set(picked.map((point) => point[key]))];
    const usual = key === "epsilon" ? offered[Math.floor(offered.length / 2)] : (picked.find((point) => point.epsilon !== "∞") ?? picked[0])[key];
    const chosen = offered.includes(wanted[key]) ? wanted[key] : usual;
    menu.replaceChildren(...offered.map((value) => new Option(value, value, false, value === chosen)));
    picked = picked.filter((point) => point[key] === chosen);
  }
  describe(picked);
  list(picked);
  draw(picked);
}

function describe(picked) {
  const [{ table, synthesizer }] = picked;
  document.getElementById("about").textContent = `${table}: ${tables.get(table)}. ${synthesizer}: ${methods.get(synthesizer)}`;
  const lacking = picked.filter((point) => !point.replications).length;
  const textContent = `No interval was made for ${lacking} of these ${picked.length} terms, so the plot cannot show them.`;
  Object.assign(document.getElementById("lacking"), { hidden: !lacking, textContent });
}

function list(picked) {
  const body = document.querySelector("#picked tbody");
  body.replaceChildren();
  for (const point of picked) {
    const row = body.insertRow();
    const coverage = point.replications ? [point.coverage.toFixed(1), `${point.low.toFixed(1)}–${point.high.toFixed(1)}`] : ["–", "–"];
    const width = point.width > 10 * WIDEST ? "over 1,000" : (point.width?.toFixed(2) ?? "–");
    const made = [point.replications, point.tried].map((count) => count.toLocaleString("en")).join(" of ");
    Object.assign(row.insertCell(), { textContent: point.term, className: "words" });
    Object.assign(row.insertCell(), { textContent: point.verdict, className: `words ${tones[point.verdict] ?? "muted"}` });
    for (const text of [...coverage, width, made]) row.insertCell().textContent = text;
  }
}

function draw(picked) {
  const [{ table, synthesizer, epsilon }] = picked;
  const alike = points.filter((point) => point.table === table && point.epsilon === epsilon && point.width > 0);
  const widths = alike.map((point) => Math.min(point.width, WIDEST));
  const domain = [0.9 * Math.max(0.1, Math.min(1, ...widths)), 1.1 * Math.max(2, ...widths)];
  const ticks = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100].filter((tick) => tick >= domain[0] && tick <= domain[1]);
  const x = { field: "drawn", type: "quantitative", title: "Width ÷ the original data's", scale: { type: "log", domain, nice: false, clamp: true }, axis: { values: ticks, format: "~g", grid: false } };
  const y = (field) => ({ field, type: "quantitative", title: "Coverage (%)", scale: { domain: [0, 100] } });
  const tooltip = [{ field: "synthesizer" }, { field: "term" }, { field: "coverage" }, { field: "width" }];
  const layer = (own, mark, encoding) => ({
    data: { values: alike.filter((point) => (point.synthesizer === synthesizer) === own).map((point) => ({ ...point, drawn: Math.min(point.width, WIDEST) })) },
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

for (const [key, menu] of menus) {
  menu.addEventListener("change", () => {
    wanted[key] = menu.value;
    pick();
  });
}
addEventListener("resize", pick);
pick();
for (const [key, menu] of menus) wanted[key] = menu.value;
