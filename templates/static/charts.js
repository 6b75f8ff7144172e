// Draws each chart when its view is shown, and offers it for download.
(() => {
  "use strict";
  const drawn = new Map();
  const figures = () => [...document.querySelectorAll("figure.chart")];
  const isShown = (figure) => !figure.closest("[hidden], details:not([open])");
  const specOf = (figure) => JSON.parse(figure.querySelector("script").textContent);
  const nextTask = () => new Promise((resolve) => setTimeout(resolve));

  function saveButton(name, fileName, makeUrl) {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: name });
    button.addEventListener("click", async () =>
      Object.assign(document.createElement("a"), { href: await makeUrl(), download: fileName }).click());
    return button;
  }

  // A saved chart leaves the page behind, so it carries its own title, background and simulation mark.
  function portableSpec(figure) {
    const title = { text: figure.querySelector("h3").textContent, anchor: "start" };
    if (document.querySelector(".banner")) title.subtitle = "Simulated data";
    const spec = fitLegends({ ...specOf(figure), title, width: 640, background: "white" }, 640);
    return JSON.parse(JSON.stringify(spec).replaceAll('"currentColor"', '"black"'));
  }

  function offerDownloads(figure) {
    const image = (kind) => async () => {
      const copy = await vegaEmbed(document.createElement("div"), portableSpec(figure), { actions: false, ast: true });
      return copy.view.toImageURL(kind, kind === "png" ? 3 : 1);
    };
    const source = () => URL.createObjectURL(new Blob([JSON.stringify(portableSpec(figure))], { type: "application/json" }));
    const saves = Object.assign(document.createElement("span"), { className: "saves" });
    saves.append(
      "Save:",
      saveButton("SVG", `${figure.id}.svg`, image("svg")),
      saveButton("PNG", `${figure.id}.png`, image("png")),
      saveButton("Vega-Lite", `${figure.id}.vl.json`, source),
    );
    (figure.querySelector("figcaption details") ?? figure.querySelector("figcaption")).append(" ", saves);
  }

  function fitLegends(spec, width) {
    const columnWidth = 7 * (spec.usermeta?.legend || 18) + 30;
    spec.config.legend = { ...spec.config.legend, columns: Math.max(1, Math.floor((width - 60) / columnWidth)) };
    return spec;
  }

  async function embed(figure) {
    const plot = figure.querySelector(".plot");
    const widthNow = () => plot.clientWidth || 600;
    const spec = fitLegends({ ...specOf(figure), width: widthNow() }, widthNow());
    const { view } = await vegaEmbed(plot, spec, {
      actions: false,
      ast: true, // interprets expressions, since the page's policy forbids eval
      defaultStyle: false,
      renderer: "svg",
      tooltip: { theme: matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light" },
    });
    let width = spec.width;
    new ResizeObserver(() => {
      if (plot.clientWidth && plot.clientWidth !== width) view.width((width = plot.clientWidth)).runAsync();
    }).observe(plot);
    offerDownloads(figure);
    return view;
  }

  function draw(figure) {
    if (!drawn.has(figure)) drawn.set(figure, embed(figure));
    return drawn.get(figure);
  }

  async function drawEach(chosen) {
    for (const figure of chosen) {
      await draw(figure).catch((error) => {
        figure.querySelector(".plot").textContent = "This chart could not be drawn.";
        console.error(figure.id, error);
      });
      await nextTask();
    }
  }

  const drawVisible = () => drawEach(figures().filter(isShown));
  const ready = new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  ready.then(nextTask).then(() => {
    document.addEventListener("jurybox:chosen", drawVisible);
    document.addEventListener("toggle", (event) => event.target.matches(".chooser > *") || drawVisible(), true);
    return drawVisible();
  });
  window.jurybox = Object.assign(window.jurybox ?? {}, {
    drawVisible,
    drawAll: () => drawEach(figures()),
    async setData(id, name, rows) {
      const figure = document.getElementById(id);
      // The stored specification follows, so that a saved chart shows what the reader sees.
      figure.querySelector("script").textContent = JSON.stringify({ ...specOf(figure), datasets: { [name]: rows } });
      await (await draw(figure)).data(name, rows).runAsync();
    },
  });
})();
