// Sorting, filtering and choosers, with all their state in the address. Pages read without any of this.
(() => {
  "use strict";
  const ROWS_WORTH_A_FILTER = 12;
  const FOLLOW_THE_READER = ["Subject", "Config", "Judge", "Criterion"];
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const byText = new Intl.Collator("en", { numeric: true }).compare;

  // The address is the one state: `#Config=brief&sort.files=-3&at=anchor`. A control writes to it, and shows what it holds.
  const parse = (hash) =>
    hash.includes("=") ? new URLSearchParams(hash.slice(1)) : new URLSearchParams(hash.length > 1 ? { at: hash.slice(1) } : {});
  const watchers = [];
  let state = parse(location.hash);
  let writing;
  const show = () => watchers.forEach((watcher) => watcher(state));

  function write() {
    clearTimeout(writing);
    writing = undefined;
    history.replaceState(null, "", location.pathname + location.search + (state.size ? `#${state}` : ""));
  }

  const address = {
    // Null removes a key. Browsers limit how often a page may write its address, so a dragged slider writes `soon`.
    set(changes, { soon = false } = {}) {
      state.delete("at");
      for (const [key, value] of Object.entries(changes)) value === null ? state.delete(key) : state.set(key, value);
      if (soon) writing ??= setTimeout(write, 350);
      else write();
      show();
    },
    flush: () => writing && write(),
    watch(watcher) {
      watchers.push(watcher);
      watcher(state);
    },
  };
  window.jurybox = Object.assign(window.jurybox ?? {}, { address });

  // A link within the site takes the chosen model, config and judge along, unless it names its own.
  function carryChoices(event) {
    const link = event.target.closest?.("a[href]");
    if (!link) return;
    address.flush();
    link.dataset.href ??= link.getAttribute("href");
    const target = new URL(link.dataset.href, location.href);
    const samePage = target.pathname === location.pathname && link.dataset.href.startsWith("#");
    if (target.origin !== location.origin || !target.pathname.endsWith(".html") || link.matches(".skip, [data-whole]")) return;
    const kept = [...state].filter(([key]) => (samePage ? key !== "at" : FOLLOW_THE_READER.includes(key)));
    if (kept.length) target.hash = new URLSearchParams({ ...Object.fromEntries(kept), ...Object.fromEntries(parse(target.hash)) });
    link.setAttribute("href", kept.length ? target.href : link.dataset.href);
  }

  function reveal(element) {
    for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  }

  const textOf = (cell) =>
    [...cell.childNodes].filter((node) => node.nodeName !== "SUP").map((node) => node.textContent).join("").trim().toLowerCase();

  function sorted(rows, order) {
    if (!order) return rows;
    return rows.toSorted((first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[Math.abs(order) - 1]);
      const [x, y] = [a, b].map((cell) => cell.dataset.sort);
      // Cells without a number go last, whichever the direction.
      if ((x === undefined) !== (y === undefined)) return x === undefined ? 1 : -1;
      return Math.sign(order) * (x === undefined ? byText(a.textContent, b.textContent) : x - y);
    });
  }

  function enhanceSorting(figure, table, rows) {
    const key = `sort.${figure.id}`;
    const headings = [...table.tHead.rows[0].cells];
    let order = 0; // the column, counted from 1, and negative for descending
    headings.forEach((heading, index) => {
      heading.append(make("button", { className: "sort", type: "button", ariaLabel: `Sort by ${heading.textContent}` }));
      const first = heading.classList.contains("n") ? -(index + 1) : index + 1;
      heading.addEventListener("click", (event) => event.target.closest("a") || address.set({ [key]: order === first ? -first : first }));
    });
    address.watch((state) => {
      const asked = Number(state.get(key));
      const wanted = headings[Math.abs(asked) - 1] ? asked : 0;
      if (wanted === order) return;
      order = wanted;
      headings.forEach((heading, index) => (heading.ariaSort = index + 1 !== Math.abs(order) ? null : order < 0 ? "descending" : "ascending"));
      table.tBodies[0].append(...sorted(rows, order));
      if (order) reveal(figure);
    });
  }

  // A term must stand whole in one cell, and its numbers must be whole numbers there: "0 of 5" is not in "10 of 50".
  function patternOf(term) {
    const quoted = term.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replace(/\s+/g, "\\s+");
    return new RegExp(`${/^\d/.test(term) ? "(?<!\\d[.,]?)" : ""}${quoted}${/\d$/.test(term) ? "(?!\\d)" : ""}`);
  }

  function matching(texts, query) {
    const holding = (terms) => {
      const patterns = terms.filter(Boolean).map(patternOf);
      return texts.map((cells) => patterns.every((pattern) => cells.some((cell) => pattern.test(cell))));
    };
    const found = holding(query.split(/,\s+/));
    const words = query.split(/\s+/);
    // Plain words may lie in different cells. A bare number would match by accident.
    return found.includes(true) || words.some((word) => /^[\d.,%]+$/.test(word)) ? found : holding(words);
  }

  function enhanceFiltering(figure, table, rows) {
    const key = `filter.${figure.id}`;
    const input = make("input", { type: "search", placeholder: `Filter ${rows.length} rows`, ariaLabel: "Filter rows", autocomplete: "off" });
    const count = make("output", { className: "filtered" });
    let [query, texts] = ["", undefined];
    input.addEventListener("input", () => address.set({ [key]: input.value || null }, { soon: true }));
    input.addEventListener("change", address.flush);
    table.parentElement.before(count, input);
    address.watch((state) => {
      const wanted = state.get(key) ?? "";
      if (input.value !== wanted) input.value = wanted;
      if (wanted === query) return;
      query = wanted;
      texts ??= rows.map((row) => [...row.cells].map(textOf));
      const kept = matching(texts, query.trim().toLowerCase());
      rows.forEach((row, index) => (row.hidden = !kept[index]));
      count.value = query ? `Filtered by “${query}”: ${kept.filter(Boolean).length} of ${rows.length} rows` : "";
      if (query) reveal(figure);
    });
  }

  const overflow = new ResizeObserver((entries) => {
    for (const { target } of entries) target.parentElement.classList.toggle("wide", target.scrollWidth > target.clientWidth + 2);
  });

  function enhanceTable(figure) {
    const table = figure.querySelector("table");
    const rows = [...table.tBodies[0].rows];
    if (rows.length > 1) enhanceSorting(figure, table, rows);
    if (rows.length >= ROWS_WORTH_A_FILTER) enhanceFiltering(figure, table, rows);
    overflow.observe(table.parentElement);
  }

  const viewsOf = (chooser) => [...chooser.querySelectorAll(":scope > details")];
  // A view stands for its name under the chooser's label and, where it is one judge's, for that judge and config too.
  const choiceOf = (view) => ({ [view.parentElement.dataset.label]: view.dataset.name, ...JSON.parse(view.dataset.scope ?? "{}") });

  function chosenView(chooser, state) {
    const fit = (view) =>
      Object.entries(choiceOf(view)).reduce((sum, [key, name]) => sum + (state.get(key) === name ? ({ Judge: 4, Config: 2 }[key] ?? 1) : 0), 0);
    return viewsOf(chooser).reduce((best, view) => (fit(view) > fit(best) ? view : best));
  }

  function enhanceChooser(chooser) {
    const views = viewsOf(chooser);
    const select = make("select", { autocomplete: "off" });
    for (const view of views) select.add(new Option(view.querySelector("summary span")?.textContent ?? view.dataset.name, view.dataset.name));
    select.addEventListener("change", () => address.set(choiceOf(views[select.selectedIndex])));
    const choice = make("label", { className: "choice", textContent: chooser.dataset.title ?? chooser.dataset.label });
    choice.append(select);
    chooser.prepend(choice);
    address.watch((state) => {
      const chosen = chosenView(chooser, state);
      for (const view of views) Object.assign(view, { open: true, hidden: view !== chosen });
      select.selectedIndex = views.indexOf(chosen);
    });
  }

  function followAddress({ scroll }) {
    state = parse(location.hash);
    const at = state.get("at");
    const target = at === "evidence" ? document.querySelector(".chooser") : document.getElementById(at);
    for (let view = target?.closest(".chooser > details"); view; view = view.parentElement.closest(".chooser > details")) {
      for (const [key, name] of Object.entries(choiceOf(view))) state.set(key, name);
    }
    show();
    document.querySelector(".target")?.classList.remove("target");
    if (!target) return;
    target.classList.add("target");
    reveal(target);
    if (scroll) target.scrollIntoView();
  }

  function enhance({ target }) {
    target.querySelectorAll("figure.table").forEach(enhanceTable);
    target.querySelectorAll(".chooser").forEach(enhanceChooser);
  }

  document.addEventListener("jurybox:text", enhance);
  document.addEventListener("DOMContentLoaded", (event) => {
    enhance(event);
    address.watch(() => document.dispatchEvent(new Event("jurybox:chosen")));
    followAddress({ scroll: performance.getEntriesByType("navigation")[0]?.type === "navigate" });
  });
  // The link that skips to the content is no change of state.
  addEventListener("hashchange", () => (location.hash === "#main" ? write() : followAddress({ scroll: true })));
  // On Back the browser restores the controls as they were left, after the page has set them.
  addEventListener("pageshow", () => setTimeout(show));
  for (const kind of ["pointerdown", "focusin", "click"]) document.addEventListener(kind, carryChoices, true);
  addEventListener("pagehide", address.flush);
})();
