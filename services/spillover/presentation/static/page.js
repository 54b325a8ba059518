// What every page does: draws its charts, sorts and filters its tables, and shows a message when asked.
"use strict";

const page = (() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const NARROW = 600;
  const drawn = new WeakMap();
  // Plotly forgets a reader's zoom when the figure's own range moves, as it does on a live page.
  const zooms = new WeakMap();
  const nearby = new Set();
  const sorting = new Map();

  // The console is in the viewer's time zone. A report is passed around, and stays in UTC.
  const local = document.documentElement.matches(".console");
  const moments = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

  function localise(root) {
    if (!local) return;
    for (const zone of all(".zone", root)) zone.textContent = moments.resolvedOptions().timeZone.replaceAll("_", " ");
    for (const time of all("time:not([title])", root)) {
      time.title = time.textContent;
      time.textContent = moments.format(new Date(time.dateTime));
    }
  }

  // Plotly knows no zones, so it is given what the viewer's clock showed.
  function localiseFigure(data, layout) {
    if (!local || layout.xaxis?.type !== "date") return;
    const shift = (text) => {
      const time = new Date(`${text.replace(" ", "T")}Z`);
      return new Date(time - time.getTimezoneOffset() * 60000).toISOString().slice(0, 16).replace("T", " ");
    };
    for (const trace of data) Object.assign(trace, { x: trace.x.map(shift), hovertemplate: trace.hovertemplate?.replace(" UTC", "") });
    for (const shape of layout.shapes) Object.assign(shape, { x0: shift(shape.x0), x1: shift(shape.x1) });
    Object.assign(layout.xaxis, { range: layout.xaxis.range.map(shift), hoverformat: layout.xaxis.hoverformat.replace(" UTC", "") });
  }

  function themed(layout, narrow) {
    const style = getComputedStyle(document.body);
    const colour = (name) => style.getPropertyValue(name).trim();
    const result = {
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      margin: { l: 8, r: 8, t: layout.title ? 48 : 16, b: 8 },
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      modebar: { bgcolor: "rgba(0,0,0,0)", color: colour("--soft"), activecolor: colour("--ink") },
      hoverlabel: { bgcolor: colour("--card"), bordercolor: colour("--rule"), align: "left", font: { color: colour("--ink") } },
      uirevision: "kept",
      ...layout,
      font: { family: style.fontFamily, size: narrow ? 10 : 12, color: colour("--soft"), ...layout.font },
      height: undefined,
      autosize: true,
    };
    // On a phone, a drag scrolls the page.
    if (narrow) result.dragmode = false;
    for (const axis of new Set(["xaxis", "yaxis", ...Object.keys(layout).filter((name) => /^[xy]axis/.test(name))])) {
      const rule = colour("--rule");
      result[axis] = { gridcolor: rule, linecolor: rule, zerolinecolor: rule, automargin: true, uirevision: 0, ...layout[axis] };
    }
    return result;
  }

  // Where points' labels collide, the earlier one stays. Zooming in brings the others back.
  function declutter(plot) {
    const kept = [];
    for (const label of all(".textpoint text", plot)) {
      const a = label.getBoundingClientRect();
      const clear = kept.every((b) => a.right + 4 < b.left || b.right + 4 < a.left || a.bottom < b.top || b.bottom < a.top);
      label.style.visibility = clear ? "" : "hidden";
      if (clear) kept.push(a);
    }
  }

  // A trace's `meta` may name the `layers` that show it.
  function draw(chart) {
    const narrow = chart.clientWidth < NARROW;
    const layers = all(`input[data-chart="${chart.id}"]:checked`).map((input) => input.value);
    const source = chart.querySelector("script").textContent;
    const ink = getComputedStyle(document.body).color;
    const state = [source, layers, chart.clientWidth, ink].join();
    if (drawn.get(chart) === state) return;
    const first = !drawn.has(chart);
    drawn.set(chart, state);
    const { data, layout = {} } = JSON.parse(source.replaceAll('"color":"var(--ink)"', `"color":"${ink}"`));
    for (const trace of data) {
      if (trace.meta?.layers) trace.visible = trace.meta.layers.some((layer) => layers.includes(layer));
    }
    localiseFigure(data, layout);
    const plot = chart.querySelector(".plot");
    const whole = { name: "Show everything", icon: Plotly.Icons.home, click: () => unzoom(chart) };
    const config = {
      displaylogo: false,
      showTips: false,
      doubleClick: false,
      modeBarButtons: [["zoomIn2d", "zoomOut2d", whole]],
      displayModeBar: narrow ? false : "hover",
    };
    for (const [axis, range] of zooms.get(chart) ?? []) layout[axis] = { ...layout[axis], range, autorange: false };
    Plotly.react(plot, data, { ...themed(layout, narrow), width: chart.clientWidth, height: chart.clientHeight }, config);
    if (!first) return;
    plot.on("plotly_click", ({ points }) => visit(points[0].customdata));
    plot.on("plotly_afterplot", () => declutter(plot));
    plot.on("plotly_doubleclick", () => unzoom(chart));
    plot.on("plotly_relayout", () => {
      const free = ["xaxis", "yaxis"].filter((axis) => !plot.layout[axis].fixedrange);
      zooms.set(chart, free.map((axis) => [axis, [...plot.layout[axis].range]]));
    });
  }

  function unzoom(chart) {
    zooms.delete(chart);
    drawn.set(chart, "");
    draw(chart);
  }

  function visit(address) {
    if (typeof address !== "string") return;
    if (address.startsWith("/")) return location.assign(address);
    const target = document.getElementById(address.slice(1));
    if (!target) return;
    for (let part = target.closest("details"); part; part = part.parentElement.closest("details")) part.open = true;
    target.scrollIntoView({ block: target.matches("tr") ? "center" : "start" });
    target.querySelector("summary")?.focus({ preventScroll: true });
  }

  function arrange(table) {
    const { column, descending } = sorting.get(table.id) ?? {};
    const rows = [...table.tBodies[0].rows];
    const wanted = document.querySelector(`input[data-table="${table.id}"]`)?.value.trim().toLowerCase() ?? "";
    for (const row of rows) row.hidden = !row.querySelector("th").textContent.toLowerCase().includes(wanted);
    if (column === undefined) return;
    all("thead th", table).forEach((head, index) => {
      if (index === column) head.setAttribute("aria-sort", descending ? "descending" : "ascending");
      else head.removeAttribute("aria-sort");
    });
    // What is unknown goes last in both directions.
    const value = (row) => parseFloat(row.cells[column].dataset.value);
    rows.sort((a, b) => isNaN(value(a)) - isNaN(value(b)) || (value(a) - value(b)) * (descending ? -1 : 1) || 0);
    table.tBodies[0].append(...rows);
  }

  function sort(head) {
    const table = head.closest("table");
    sorting.set(table.id, { column: head.cellIndex, descending: head.getAttribute("aria-sort") !== "descending" });
    arrange(table);
  }

  function toggle(message) {
    const shown = message.toggleAttribute("data-shown");
    message.querySelector("blockquote").setAttribute("aria-hidden", !shown);
    message.querySelector("button").textContent = shown ? "Hide message" : "Show message";
  }

  // A chart that has been drawn is brought up to date only when it comes near the screen.
  const watcher = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) nearby[isIntersecting ? "add" : "delete"](target);
      redraw();
    },
    { rootMargin: "300px" },
  );

  function redraw() {
    for (const chart of nearby) {
      if (chart.isConnected) draw(chart);
      else nearby.delete(chart);
    }
  }

  function refresh() {
    for (const chart of all(".chart").filter((chart) => !drawn.has(chart))) {
      draw(chart);
      watcher.observe(chart);
    }
    redraw();
    all("table[id]").forEach(arrange);
  }

  document.addEventListener("click", (event) => {
    const { target } = event;
    if (target.matches(".message button")) toggle(target.closest(".message"));
    if (target.matches("thead button")) sort(target.closest("th"));
    const link = target.closest("a[href^='#edge-']");
    if (!link) return;
    event.preventDefault();
    visit(link.hash);
  });
  document.addEventListener("input", refresh);
  document.addEventListener("submit", (event) => event.target.matches("[data-live]") && event.preventDefault());
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  localise(document);
  refresh();
  if (location.hash.startsWith("#edge-")) visit(location.hash);
  return { refresh, localise };
})();
