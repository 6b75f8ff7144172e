// Two models side by side, and the grid of models by problems. Every estimate arrives already written.
(() => {
  "use strict";
  const MOST_LISTED = 200;
  const BLUE = [15, 123, 191], ORANGE = [230, 159, 0];
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  const written = (data, value) =>
    value === null ? "no result" : data.share ? `${+(100 * value).toFixed(1)}%` : `${+value.toPrecision(4)}`;

  function problemName(data, column, model) {
    const page = data.pages.get(column) ?? `evidence/open.html?${new URLSearchParams({ problem: data.problems[column] })}`;
    const href = `${page}#${new URLSearchParams({ Subject: data.models[model][0] })}`;
    return make("a", { href }, data.problems[column]);
  }

  function problemsWon(data, winner, loser, count) {
    const [ours, theirs] = [winner, loser].map((model) => data.values[model] ?? []);
    const lead = (column) => (ours[column] === null || theirs[column] === null ? 0 : data.sign * (ours[column] - theirs[column]));
    const won = [...ours.keys()].filter((column) => lead(column) > 0).sort((a, b) => lead(b) - lead(a) || (data.problems[a] < data.problems[b] ? -1 : 1));
    const items = won.slice(0, MOST_LISTED).map((column) => {
      const plain = data.share && lead(column) === 1;
      const values = plain ? "" : ` ${written(data, ours[column])} against ${written(data, theirs[column])}`;
      return make("li", {}, problemName(data, column, winner), make("span", { className: "aside" }, values));
    });
    if (items.length < count) items.push(make("li", { className: "aside" }, `and ${(count - items.length).toLocaleString("en")} more`));
    const title = `${data.models[winner][0]} does better on ${count.toLocaleString("en")}`;
    return make("div", {}, make("h3", {}, title), make("ul", { tabIndex: 0 }, ...items));
  }

  function comparison(data, picked) {
    const [first, second] = [Math.min(...picked), Math.max(...picked)];
    if (first === second) return [make("p", {}, "Choose two different models.")];
    const index = (first * (2 * data.models.length - first - 1)) / 2 + second - first - 1;
    const [verdict, difference, interval, p, shared, ahead, behind] = data.pairs[index];
    const [a, b] = [first, second].map((model) => data.models[model][0]);
    const headline = { first: `${a} is better than ${b}.`, second: `${b} is better than ${a}.`, none: "These two share too few problems to compare." }[verdict];
    const parts = [make("p", { className: "headline" }, headline ?? "These two are too close to tell apart.")];
    if (verdict === "none") return parts;
    const span = interval ? make("span", { className: "interval" }, ` (${interval})`) : "";
    const alone = verdict === "alone" ? " The interval, which is for this pair alone, leaves out zero; among all the pairs that is not enough." : "";
    return [
      ...parts,
      make("p", {}, `${a} minus ${b}: ${difference}${data.points}`, span, `, on ${shared}. Adjusted for all pairs, p is ${p}.${alone}`),
      ahead === null ? "" : make("div", { className: "pair" }, problemsWon(data, first, second, ahead), problemsWon(data, second, first, behind)),
    ];
  }

  function enhanceDuel(duel, data) {
    const names = data.models.map(([name]) => name);
    const result = make("div", { ariaLive: "polite" });
    const pickers = ["Model", "Against"].map((label, place) => {
      const select = make("select", { name: label, autocomplete: "off" }, ...names.map((name) => new Option(name, name)));
      select.selectedIndex = place;
      return select;
    });
    const show = () => result.replaceChildren(...comparison(data, pickers.map((select) => select.selectedIndex)));
    let shown;
    duel.addEventListener("change", () => jurybox.address.set(Object.fromEntries(pickers.map((select) => [select.name, select.value]))));
    duel.append(make("div", { className: "pickers" }, ...pickers.map((select) => make("label", {}, select.name, select))), result);
    jurybox.address.watch((state) => {
      pickers.forEach((select, place) => (select.value = names.includes(state.get(select.name)) ? state.get(select.name) : names[place]));
      if (shown !== (shown = String(pickers.map((select) => select.selectedIndex)))) show();
    });
  }

  function drawGrid(figure, data) {
    const [worst, best] = data.worst_and_best;
    const readout = figure.querySelector(".readout");
    const colour = (value) => (value === null ? [...ORANGE, 150] : [...BLUE, best === worst ? 128 : (255 * (value - worst)) / (best - worst)]);
    data.values.forEach((values, model) => {
      const [name, href] = data.models[model];
      const canvas = make("canvas", { width: values.length, height: 1, role: "img", ariaLabel: `${name} on each problem` });
      const pixels = new ImageData(values.length, 1);
      values.forEach((value, column) => pixels.data.set(colour(value), 4 * column));
      canvas.getContext("2d").putImageData(pixels, 0, 0);
      // With more problems than pixels, blending shows their share; otherwise each keeps its edges.
      if (values.length < innerWidth / 2) canvas.style.imageRendering = "pixelated";
      const columnAt = (event) => Math.min(Math.max(Math.floor((event.offsetX / canvas.clientWidth) * values.length), 0), values.length - 1);
      canvas.addEventListener("pointermove", (event) => {
        const column = columnAt(event);
        readout.replaceChildren(`${name} on `, problemName(data, column, model), `: ${written(data, values[column])}`);
        canvas.style.cursor = "pointer";
      });
      canvas.addEventListener("click", (event) => problemName(data, columnAt(event), model).click?.());
      figure.querySelector(".rows").append(make("a", { href }, name), canvas);
    });
  }

  for (const explorer of document.querySelectorAll(".explorer")) {
    const data = JSON.parse(explorer.querySelector("script").textContent);
    data.pages = new Map(data.pages);
    const [duel, grid] = [".duel", ".grid"].map((part) => explorer.querySelector(part));
    if (duel) enhanceDuel(duel, data);
    if (grid) drawGrid(grid, data);
  }
  addEventListener("load", () => {
    if (new URLSearchParams(location.hash.slice(1)).has("Against")) [...document.querySelectorAll(".duel")].find((duel) => duel.offsetParent)?.scrollIntoView();
  });
})();
