// Two models side by side, one model's problems, and the grid of models by problems. Every estimate arrives already written.
(() => {
  "use strict";
  const MOST_LISTED = 200;
  const BLUE = [15, 123, 191], ORANGE = [230, 159, 0];
  const { make, address } = jurybox;
  const written = (data, value) =>
    value === null ? "no result" : data.share ? `${+(100 * value).toFixed(1)}%` : `${+value.toPrecision(4)}`;

  function problemName(data, column, model) {
    const page = data.pages.get(column) ?? `evidence/open.html?${new URLSearchParams({ problem: data.problems[column] })}`;
    const href = `${page}#${new URLSearchParams({ Subject: data.models[model][0] })}`;
    return make("a", { href }, data.problems[column]);
  }

  // A slice has no `count`, so there it is that of the grid.
  function problemsWon(data, winner, loser, count) {
    const [ours, theirs] = [winner, loser].map((model) => data.values[model] ?? []);
    const lead = (column) => (ours[column] === null || theirs[column] === null ? 0 : data.sign * (ours[column] - theirs[column]));
    const won = data.columns.filter((column) => lead(column) > 0).sort((a, b) => lead(b) - lead(a) || (data.problems[a] < data.problems[b] ? -1 : 1));
    const items = won.slice(0, MOST_LISTED).map((column) => {
      const plain = data.share && lead(column) === 1;
      const values = plain ? "" : ` ${written(data, ours[column])} against ${written(data, theirs[column])}`;
      return make("li", {}, problemName(data, column, winner), make("span", { className: "aside" }, values));
    });
    const total = count ?? won.length;
    if (items.length < total) items.push(make("li", { className: "aside" }, `and ${(total - items.length).toLocaleString("en")} more`));
    const among = count === undefined && data.sampled ? ` of a sample of ${data.columns.length.toLocaleString("en")}` : "";
    const title = `${data.shown[winner]} does better on ${total.toLocaleString("en")}${among}`;
    return make("div", {}, make("h3", {}, title), make("ul", { tabIndex: 0 }, ...items));
  }

  function verdictLine(data, first, second, verdict) {
    const [a, b] = [first, second].map((model) => data.shown[model]);
    const headline = { first: `${a} is better than ${b}.`, second: `${b} is better than ${a}.`, none: "These two share too few problems to compare." }[verdict];
    return make("p", { className: "headline" }, headline ?? "These two are too close to tell apart.");
  }

  function comparisonInSlice(data, first, second) {
    const { name, figures, beats } = data.slice;
    if (figures[first] === null || figures[second] === null) return [verdictLine(data, first, second, "none")];
    const verdict = beats[first][second] === "1" ? "first" : beats[second][first] === "1" ? "second" : "close";
    const [a, b] = [first, second].map((model) => `${data.shown[model]} has ${figures[model]}`);
    return [
      verdictLine(data, first, second, verdict),
      make("p", {}, `In ${name}, ${a} and ${b}. The verdict allows for all pairs, but not for looking through many slices.`),
      data.columns.length ? make("div", { className: "pair" }, problemsWon(data, first, second), problemsWon(data, second, first)) : "",
    ];
  }

  function comparison(data, picked) {
    const [first, second] = [Math.min(...picked), Math.max(...picked)];
    if (first === second) return [make("p", {}, "Choose two different models.")];
    if (data.slice) return comparisonInSlice(data, first, second);
    const index = (first * (2 * data.models.length - first - 1)) / 2 + second - first - 1;
    const [verdict, difference, interval, p, shared, ahead, behind] = data.pairs[index];
    const [a, b] = [first, second].map((model) => data.shown[model]);
    const parts = [verdictLine(data, first, second, verdict)];
    if (verdict === "none") return parts;
    const span = interval ? make("span", { className: "interval" }, ` (${interval})`) : "";
    const alone = verdict === "alone" ? " The interval, which is for this pair alone, leaves out zero; among all the pairs that is not enough." : "";
    return [
      ...parts,
      make("p", {}, `${a} minus ${b}: ${difference}${data.points}`, span, `, on ${shared}. Adjusted for all pairs, p is ${p}.${alone}`),
      ahead === null ? "" : make("div", { className: "pair" }, problemsWon(data, first, second, ahead), problemsWon(data, second, first, behind)),
    ];
  }

  const placeOf = (data, name) => data.models.findIndex(([each]) => each === name);
  const chosenModel = (data, state) => Math.max(placeOf(data, state.get("Model") ?? state.get("Subject")), 0);
  const picker = (data, name) => make("select", { name, autocomplete: "off" }, data.models.map(([each], place) => new Option(data.shown[place], each)));

  function enhanceDuel(duel, data) {
    const result = make("div", { ariaLive: "polite" });
    const pickers = ["Model", "Against"].map((label) => picker(data, label));
    let shown;
    duel.addEventListener("change", () => address.set({ Model: null, Subject: pickers[0].value, Against: pickers[1].value }));
    duel.append(make("div", { className: "pickers" }, pickers.map((select) => make("label", {}, select.name, select))), result);
    address.watch((state) => {
      const [one, asked] = [chosenModel(data, state), placeOf(data, state.get("Against"))];
      const picked = [one, asked >= 0 ? asked : one === 0 ? 1 : one - 1];
      pickers.forEach((select, side) => (select.selectedIndex = picked[side]));
      if (shown !== (shown = String(picked))) result.replaceChildren(...comparison(data, picked));
    });
  }

  // Among equal results the grid's order stands, so the failures that most other models pass come first.
  function problemList(data, model) {
    const values = data.values[model];
    const merit = (column) => (values[column] === null ? Infinity : data.sign * values[column]);
    const order = data.columns.toSorted((a, b) => (merit(a) > merit(b)) - (merit(a) < merit(b)));
    const result = (value) =>
      data.share && (value === 0 || value === 1) ? make("span", { className: `badge ${value ? "good" : "bad"}` }, value ? "passed" : "failed") : written(data, value);
    const row = (column) => make("tr", {}, make("td", {}, problemName(data, column, model)), make("td", { className: "n" }, result(values[column])));
    return jurybox.longTable("listed", [["Problem, the worst result first"], [data.shown[model], "n"]], order, row);
  }

  function enhanceResults(holder, data) {
    const [select, list] = [picker(data, "Subject"), make("div")];
    let shown;
    select.addEventListener("change", () => address.set({ Model: null, Against: null, Subject: select.value }));
    const sample = `These are a sample of ${data.columns.length.toLocaleString("en")} problems. The downloads hold them all.`;
    holder.append(make("label", { className: "choice" }, "Model", select), data.sampled ? make("p", { className: "small" }, sample) : "", list);
    address.watch((state) => {
      select.selectedIndex = chosenModel(data, state);
      if (shown !== (shown = select.selectedIndex)) list.replaceChildren(...problemList(data, shown));
    });
  }

  function drawGrid(figure, data) {
    const [worst, best] = data.worst_and_best;
    const readout = figure.querySelector(".readout");
    const colour = (value) => (value === null ? [...ORANGE, 150] : [...BLUE, best === worst ? 128 : (255 * (value - worst)) / (best - worst)]);
    data.values.forEach((values, model) => {
      const [name, href] = [data.shown[model], data.models[model][1]];
      const canvas = make("canvas", { width: values.length, height: 1, role: "img", ariaLabel: `${name} on each problem` });
      const pixels = new ImageData(values.length, 1);
      values.forEach((value, column) => pixels.data.set(colour(value), 4 * column));
      canvas.getContext("2d").putImageData(pixels, 0, 0);
      // With more problems than pixels, blending shows their share; otherwise each keeps its edges.
      if (values.length < innerWidth / 2) canvas.style.imageRendering = "pixelated";
      const columnAt = (event) => Math.min(Math.max(Math.floor((event.offsetX / canvas.clientWidth) * values.length), 0), values.length - 1);
      // A click's position is rounded to a pixel, which may hold several problems. So it opens the one that was named.
      let named;
      const point = (event) => {
        const column = columnAt(event);
        readout.replaceChildren(`${name} on `, (named = problemName(data, column, model)), `: ${written(data, values[column])}`);
      };
      canvas.addEventListener("pointermove", point);
      canvas.addEventListener("pointerdown", (event) => (event.pointerType !== "mouse" || !named?.isConnected) && point(event));
      canvas.addEventListener("click", () => named?.click());
      figure.querySelector(".rows").append(make("a", { href }, name), canvas);
    });
  }

  // A part is drawn when its ranking and slice are first chosen.
  const PARTS = { ".duel": enhanceDuel, ".grid": drawGrid, ".results": enhanceResults };
  const waiting = new Map();
  for (const explorer of document.querySelectorAll(".explorer")) {
    const data = JSON.parse(explorer.querySelector("script").textContent);
    const names = new Map(Object.entries(JSON.parse(explorer.dataset.names ?? "{}")));
    Object.assign(data, { pages: new Map(data.pages), shown: data.models.map(([name]) => names.get(name) ?? name) });
    for (const [selector, draw] of Object.entries(PARTS)) {
      for (const part of explorer.querySelectorAll(selector)) {
        const slice = data.slices[part.dataset.slice];
        waiting.set(part, () => draw(part, { ...data, slice, columns: slice?.columns ?? [...data.problems.keys()] }));
      }
    }
  }
  document.addEventListener("jurybox:chosen", () => {
    for (const [part, draw] of waiting) if (!part.closest("[hidden]") && waiting.delete(part)) draw();
  });
})();
