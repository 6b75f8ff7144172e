// Two models task by task on the Suite page, and one model's problems on a task's page. The choices are in the address.
(() => {
  "use strict";
  const { make } = jurybox;
  const holder = document.querySelector("#duel, #results");
  if (!holder) return;
  const data = JSON.parse(holder.querySelector("script").textContent);
  const names = new Map(Object.entries(JSON.parse(holder.dataset.names)));
  const shown = (name) => names.get(name) ?? name;
  const figure = (...children) => make("td", { className: "n" }, ...children);
  const badge = (text, tone) => make("span", { className: `badge ${tone}` }, text);
  const withSubject = (href, name, more = {}) => `${href}#${new URLSearchParams({ Subject: name, ...more })}`;

  function table(headings, rows) {
    const heads = headings.map(([title, className = ""]) => make("th", { scope: "col", className }, title));
    const whole = make("table", {}, make("thead", {}, make("tr", {}, heads)), make("tbody", {}, rows));
    return make("div", { className: "scroll", tabIndex: 0 }, whole);
  }

  function picker(label, key, models) {
    const select = make("select", { ariaLabel: label }, models.map((name) => new Option(shown(name))));
    select.addEventListener("change", () => jurybox.address.set({ [key]: models[select.selectedIndex] }));
    return select;
  }

  function duelRow([task, difference, interval, p, winner], pair) {
    const [title, href] = data.tasks[task] ?? ["Mean of tasks"];
    const result = (model) =>
      href
        ? make("a", { href: withSubject(href, data.models[model], { at: "problems" }) }, data.figures[model][task])
        : data.means[model];
    const verdict = winner ? badge(shown(data.models[pair[winner > 0 ? 0 : 1]]), winner > 0 ? "good" : "warn") : "cannot tell";
    const cells = [make("td", {}, href ? title : make("b", {}, title)), make("td", {}, verdict)];
    return make("tr", {}, cells, pair.map((model) => figure(result(model))), figure(difference, make("small", {}, interval)), figure(p));
  }

  function duel(chosen) {
    const pair = chosen.toSorted((a, b) => a - b);
    const lines = data.pairs[pair.join(" ")];
    if (!lines) return [make("p", {}, pair[0] === pair[1] ? "Choose two different models." : "These two were not compared.")];
    const [first, second] = pair.map((model) => shown(data.models[model]));
    const won = (side) => lines.filter((line) => line[0] >= 0 && line[4] === side).length;
    const sentence = `Tasks won: ${won(1)} by ${first} and ${won(-1)} by ${second}. On ${won(0)} the data cannot tell.`;
    const headings = [["Task"], ["Better"], [first, "n"], [second, "n"], ["Difference", "n"], ["Adjusted p", "n"]];
    return [make("p", {}, sentence), table(headings, lines.map((line) => duelRow(line, pair)))];
  }

  function showDuels() {
    const selects = [picker("Model", "Subject", data.models), picker("Against", "Against", data.models)];
    const view = make("div");
    holder.append(make("div", { className: "choice" }, selects[0], "against", selects[1]), view);
    let drawn;
    jurybox.address.watch((state) => {
      const one = Math.max(data.models.indexOf(state.get("Subject")), 0);
      const asked = data.models.indexOf(state.get("Against"));
      const other = asked >= 0 ? asked : one === 0 ? 1 : one - 1;
      [selects[0].selectedIndex, selects[1].selectedIndex] = [one, other];
      if (drawn !== (drawn = `${one} ${other}`)) view.replaceChildren(...duel([one, other]));
    });
  }

  function result(value) {
    if (value === null) return "no result";
    if (!data.passed) return String(value);
    return value === 1 ? badge("passed", "good") : value === 0 ? badge("failed", "bad") : `passed ${Math.round(100 * value)}%`;
  }

  function problems([name, values]) {
    const merit = (index) => (values[index] === null ? Infinity : data.sign * values[index]);
    const order = [...values.keys()].sort((a, b) => (merit(a) > merit(b)) - (merit(a) < merit(b)));
    const row = (index) => {
      const [id, href] = data.problems[index];
      const link = make("a", { href: withSubject(holder.dataset.root + href, name) }, id);
      return make("tr", {}, make("td", {}, link), figure(result(values[index])));
    };
    return jurybox.longTable("listed", [["Problem, the worst result first"], [shown(name), "n"]], order, row);
  }

  function showProblems() {
    const models = data.models.map(([name]) => name);
    const select = picker("Model", "Subject", models);
    const view = make("div");
    let drawn;
    holder.append(make("label", { className: "choice" }, "Model", select), view);
    jurybox.address.watch((state) => {
      select.selectedIndex = Math.max(models.indexOf(state.get("Subject")), 0);
      if (drawn !== (drawn = select.selectedIndex)) view.replaceChildren(...problems(data.models[drawn]));
    });
  }

  holder.id === "duel" ? showDuels() : showProblems();
})();
