(() => {
  "use strict";
  const { versions, history, onlyIn, changes } = window.juryboxSite;
  const VIEWER = "evidence/open.html";
  const newest = versions[versions.length - 1];

  function link(text, href) {
    return Object.assign(document.createElement("a"), { textContent: text, href });
  }

  function start() {
    const holder = document.getElementById("versions");
    if (!holder) return;
    const root = new URL(holder.dataset.site || "./", location.href);
    const [folder, label] = location.pathname.slice(root.pathname.length).split("/");
    const current = folder === "v" ? versions.find((each) => each.label === decodeURIComponent(label)) : undefined;

    const page = current ? holder.dataset.page : "index.html";
    const path = page.split("/").map(encodeURIComponent).join("/");
    function address(version) {
      window.jurybox?.address?.flush();
      const has = (name) => !onlyIn[name] || onlyIn[name].includes(versions.indexOf(version));
      let there = has(page) ? path + (current ? location.search : "") : "index.html";
      // Which problems have a page differs between versions, and the others open in the evidence.
      if (!has(page) && page.startsWith("problems/") && has(VIEWER)) {
        there = `${VIEWER}?${new URLSearchParams({ problem: document.querySelector("h1").textContent })}`;
      }
      return new URL(`v/${version.label}/${there}${current ? location.hash : ""}`, root).href;
    }

    const select = document.createElement("select");
    select.setAttribute("aria-label", "Version");
    if (!current) select.add(Object.assign(new Option("Open a version", "", true, true), { disabled: true }));
    let group;
    for (const version of [...versions].reverse()) {
      const day = version.date.slice(0, 10);
      if (group?.label !== day) group = Object.assign(document.createElement("optgroup"), { label: day });
      group.append(new Option(version.name, version.label, version === current, version === current));
      select.append(group);
    }
    select.value = current ? current.label : "";
    const open = Object.assign(document.createElement("button"), { type: "button", textContent: "Open", hidden: true });
    const go = () => select.value && location.assign(address(versions.find((each) => each.label === select.value)));
    // An arrow key changes a closed list at every step. That is only looking, so it waits for Enter or the button.
    let stepping = false;
    select.addEventListener("keydown", (event) => {
      stepping = event.key !== "Enter";
      if (!stepping && !open.hidden) go();
    });
    select.addEventListener("pointerdown", () => (stepping = false));
    select.addEventListener("change", () => (stepping ? (open.hidden = false) : go()));
    open.addEventListener("click", go);
    // Going back restores the page as it was left, with the other version still chosen.
    addEventListener("pageshow", () => ([select.value, open.hidden] = [current ? current.label : "", true]));
    holder.replaceChildren(select, open);
    if (history) holder.append(" ", link("History", new URL("history.html", root).href));

    // A version's own files hold no date, so what needs one is filled in here.
    if (current) {
      document.getElementById("version-name")?.replaceChildren(current.name);
      const entry = document.querySelector("#cite + pre code");
      entry?.replaceChildren(entry.textContent.replace(/^ {2}title = .*\n(?! {2}year)/m, (title) => `${title}  year = {${current.date.slice(0, 4)}},\n`));
    }

    const change = current && page === "index.html" && changes[current.label];
    if (change) {
      const line = Object.assign(document.createElement("p"), { id: "what-changed", className: "small" });
      line.append(`Since version ${change.before}, ${change.line} `, link("What changed", new URL(change.path, root).href));
      document.querySelector("h1")?.after(line);
    }

    const notice = document.getElementById("version-notice");
    if (notice && current && current !== newest) {
      const newer = link(newest.name, address(newest));
      // The reader may have chosen something since the page loaded.
      newer.dataset.whole = "";
      for (const kind of ["pointerdown", "focusin"]) newer.addEventListener(kind, () => (newer.href = address(newest)));
      notice.replaceChildren(
        `This is version ${current.label}, from ${current.date.slice(0, 10)}. A newer version exists: `,
        newer,
        ".",
      );
    }
  }

  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();
