// Draws each chart when it comes into view. Plotly is large, so it is fetched only then.
(() => {
  const plotlyAddress = new URL("plotly.min.js", document.currentScript.src);
  const config = { displayModeBar: false, showSendToCloud: false, responsive: true };
  const drawn = new Set();
  let loading;

  const loadPlotly = () =>
    (loading ??= new Promise((resolve, reject) => {
      const script = Object.assign(document.createElement("script"), {
        src: plotlyAddress,
        onload: resolve,
        onerror: reject,
      });
      document.head.append(script);
    }));

  function draw(chart) {
    const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
    const { color, fontFamily } = getComputedStyle(chart);
    const grid = "rgba(127, 135, 144, 0.25)";
    for (const axis of [layout.xaxis, layout.yaxis]) {
      // Fixed ranges, so that a finger on a chart still scrolls the page.
      Object.assign(axis, { gridcolor: grid, zerolinecolor: grid, fixedrange: true, exponentformat: "SI" });
      Object.assign(axis, { ticks: "outside", tickcolor: "rgba(0,0,0,0)", ticklen: 6 });
    }
    for (const trace of data) if (trace.error_x) trace.error_x.color = color;
    drawn.add(chart);
    return Plotly.react(chart, data, {
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      font: { color, family: fontFamily, size: chart.clientWidth < 500 ? 11 : 13 },
      margin: { l: 8, r: 12, t: 8, b: 8 },
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
      ...layout,
    }, config);
  }

  const watcher = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting) continue;
      watcher.unobserve(target);
      loadPlotly().then(() => draw(target), () => target.closest("figure").remove());
    }
  });

  function start() {
    drawn.clear();
    document.documentElement.classList.add("ke-scripted");
    document.querySelectorAll(".ke-chart").forEach((chart) => watcher.observe(chart));
  }

  // Plotly does not follow the theme by itself.
  new MutationObserver(() => drawn.forEach(draw)).observe(document.body, {
    attributeFilter: ["data-md-color-scheme"],
  });
  if (window.document$) document$.subscribe(start);
  else start();
})();
