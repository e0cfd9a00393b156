// Draws the figures that the server put in the page, in the page's own colours.
(() => {
  "use strict";

  const narrow = matchMedia("(width <= 40rem)");

  // An axis with its names in lines of so many letters. An entity such as &amp; is one letter.
  function wrapped(axis, letters) {
    const some = `(&\\w+;|.){1,${letters}}`;
    const line = new RegExp(`${some}(?= |$)|${some}`, "gu");
    return { ...axis, ticktext: axis.ticktext.map((name) => name.match(line)?.join("<br>") ?? "") };
  }

  // On a phone Plotly would drop the names that do not fit, or leave the chart itself no room.
  function fitNames({ xaxis, yaxis, polar }) {
    if (polar) return { polar: { ...polar, angularaxis: wrapped(polar.angularaxis, 9) } };
    if (yaxis?.ticktext?.length < 15) return { yaxis: wrapped(yaxis, 14) };
    if (!xaxis?.ticktext) return {};
    const names = xaxis.ticktext.length <= 6 ? wrapped(xaxis, 14) : xaxis;
    return { xaxis: { ...names, tickangle: xaxis.ticktext.length > 2 ? -90 : 0 } };
  }

  function themed(figure) {
    const style = getComputedStyle(document.body);
    const [text, muted, line, surface] = ["--text", "--muted", "--line", "--surface"].map((name) =>
      style.getPropertyValue(name).trim(),
    );
    const axis = (own) => ({ gridcolor: line, linecolor: line, zeroline: false, automargin: true, ...own });
    const { xaxis, yaxis, polar } = { ...figure.layout, ...(narrow.matches && fitNames(figure.layout)) };
    const layout = {
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      font: { family: style.fontFamily, color: muted, size: 12.5 },
      margin: { l: 10, r: 20, t: 10, b: 30 },
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
      hoverlabel: { bgcolor: surface, bordercolor: line, font: { color: text } },
      hovermode: "closest",
      dragmode: false,
      ...figure.layout,
    };
    if (polar) {
      layout.polar = { bgcolor: "transparent", radialaxis: axis(polar.radialaxis), angularaxis: axis(polar.angularaxis) };
    } else {
      Object.assign(layout, { xaxis: axis({ ticklabeloverflow: "allow", ...xaxis }), yaxis: axis(yaxis) });
    }
    for (const trace of figure.data) {
      trace.hoverinfo ??= "text";
      for (const whiskers of [trace.error_x, trace.error_y]) if (whiskers) whiskers.color = muted;
    }
    return { data: figure.data, layout, config: { displayModeBar: false, responsive: true } };
  }

  async function draw() {
    for (const holder of document.querySelectorAll("[data-figures]")) {
      const figures = JSON.parse(holder.dataset.figures);
      for (const [index, figure] of figures.entries()) {
        const plot = await Plotly.newPlot(holder.children[index], themed(figure));
        plot.on("plotly_click", ({ points }) => points[0].customdata && location.assign(points[0].customdata));
      }
    }
  }

  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  narrow.addEventListener("change", draw);
  document.addEventListener("htmx:beforeSwap", (event) => {
    if (event.detail.shouldSwap) event.detail.target.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
  });
  document.addEventListener("htmx:afterSettle", draw);
  draw();
})();
