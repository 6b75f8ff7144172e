// Opens one entry of the evidence store.
(() => {
  "use strict";
  const KINDS = { problem: "Problem", item: "Item", pair: "Pair", rated: "Item" };
  const ANSWER_SHOWN = 160;
  const holder = document.getElementById("entry");
  const root = new URL("../", document.currentScript.src).href;
  const names = new Map(Object.entries(JSON.parse(holder?.dataset.names ?? "{}")));
  const shown = (name) => names.get(name) ?? name;
  const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
  const pages = new Map(Object.entries(JSON.parse(holder?.dataset.models ?? "{}")));
  const modelName = (name, text = shown(name)) => (pages.has(name) ? make("a", { href: root + pages.get(name) }, text) : text);
  const { make } = jurybox;
  const say = (id) => Object.assign(document.getElementById(id), { hidden: false });
  const badge = (text, tone) => make("span", { className: `badge ${tone}` }, text);
  const block = (text) => make("pre", { tabIndex: 0 }, make("code", {}, text));
  const link = (kind, name, text = name, subject = "") =>
    make("a", { href: `${root}evidence/open.html?${new URLSearchParams({ [kind]: name })}${subject && `#${new URLSearchParams({ Subject: subject })}`}` }, text);

  function crc32(text) {
    let crc = -1;
    for (const byte of new TextEncoder().encode(text)) {
      crc ^= byte;
      for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc >>> 0;
  }

  // `atHome` says that the entry has text, and this copy of the site does not.
  async function find(key) {
    const index = await jurybox.load(`${root}evidence/index.js`);
    const part = crc32(key) % index.parts;
    const plain = new Map(await jurybox.load(root + index.files[part])).get(key);
    const withText = plain?.left_out && index.text_files[part] ? await jurybox.loadText(root + index.text_files[part]) : [];
    return { index, entry: new Map(withText).get(key) ?? plain, atHome: !withText };
  }

  // A list whose choice is in the address. `values` stand there for the options.
  function picker(label, key, options, values, chosen) {
    const select = make("select", { ariaLabel: label, name: key }, options.map((option) => new Option(option)));
    select.selectedIndex = chosen;
    select.addEventListener("change", () => jurybox.address.set({ [key]: values[select.selectedIndex] }));
    return select;
  }

  // Draws again whenever the address changes, and keeps the keyboard's place.
  function following(draw) {
    const view = make("div");
    let drawn;
    jurybox.address.watch((state) => {
      if (drawn === (drawn = String(state))) return;
      const focused = view.contains(document.activeElement) && document.activeElement.name;
      view.replaceChildren(make("div", {}, draw(state)));
      if (focused) view.querySelector(`[name="${focused}"]`)?.focus();
    });
    return view;
  }

  const runsOf = ({ runs }) => (runs.length === 1 ? `Run ${runs[0]}` : runs.length < 5 ? `Runs ${runs.join(", ")}` : `Run ${runs[0]} and ${runs.length - 1} alike`);

  const gradeOf = (answer) => [
    answer.failed && badge("call failed", "warn"),
    "passed" in answer && badge(answer.passed ? "passed" : "failed", answer.passed ? "good" : "bad"),
    "score" in answer && ` score ${+answer.score.toPrecision(4)}`,
  ];

  // Two answers to set side by side: by default the commonest, and the commonest that was graded otherwise.
  function twoOf(answers, state, prefix) {
    const usual = [0, Math.max(answers.findIndex((answer) => answer.passed !== answers[0].passed), 1)];
    const numbers = answers.map((_, place) => place + 1);
    return ["First", "Second"].slice(0, answers.length).map((side, position) => {
      const key = `${prefix}.${position + 1}`;
      const place = answers[state.get(key) - 1] ? state.get(key) - 1 : usual[position];
      const title = answers.length > 2 ? picker(`${side} run`, key, answers.map(runsOf), numbers, place) : make("b", {}, runsOf(answers[place]));
      return { answer: answers[place], heading: make("h3", {}, title, gradeOf(answers[place])) };
    });
  }

  function whereTheyPart(first, second, at) {
    if (at === first.length && at === second.length) return at ? `Both make the same ${counted(at, "call")}.` : "Neither calls a tool.";
    const [a, b] = [first[at]?.[0], second[at]?.[0]];
    const how = a === b ? `both call ${a}, with different arguments` : `the first ${a ? `calls ${a}` : "stops"} and the second ${b ? `calls ${b}` : "stops"}`;
    return `${at ? `After ${counted(at, "equal call")}, they` : "They"} part at call ${at + 1}: ${how}.`;
  }

  function toolCalls(answers, state) {
    if (!answers.some((answer) => answer.calls?.length)) return [];
    const sides = twoOf(answers.filter((answer) => answer.calls || "text" in answer), state, "calls");
    const lists = sides.map(({ answer }) => answer.calls ?? []);
    const [first, second = first] = lists.map((calls) => calls.map((call) => JSON.stringify(call)));
    let at = 0;
    while (at < first.length && first[at] === second[at]) at++;
    const item = ([name, given], place) =>
      make("li", { className: sides.length < 2 || place > at ? "apart" : place === at ? "apart parting" : "" }, make("b", {}, name), given);
    return [
      make("h2", {}, "Tool calls"),
      sides.length > 1 && make("p", { className: "parting-point" }, whereTheyPart(...lists, at)),
      make("div", { className: "pair" }, sides.map(({ heading }, side) => make("div", {}, heading, make("ol", { className: "calls" }, lists[side].map(item))))),
      answers.some((answer) => answer.calls_in_text) && make("p", { className: "small" }, "These runs have no tool_calls field. The calls are the lines of their text that read name({…})."),
    ];
  }

  function difference(answers, state) {
    const written = answers.filter((answer) => "text" in answer);
    if (new Set(written.map((answer) => answer.text)).size < 2) return [];
    const sides = twoOf(written, state, "answer");
    const blocks = sides.map(({ answer }) => block(answer.text));
    jurybox.markDifference?.(blocks.map((pre) => pre.firstChild), sides.map(({ answer }) => answer.text));
    return [
      make("h2", {}, "The difference between two answers"),
      make("div", { className: "pair difference" }, sides.map(({ heading }, side) => make("div", {}, heading, blocks[side]))),
    ];
  }

  function answerCard(answer, subject) {
    return make(
      "div",
      {},
      make("h3", {}, make("b", {}, runsOf(answer)), gradeOf(answer)),
      "text" in answer && block(answer.text),
      Object.entries(answer.notes ?? {}).map(([title, text]) => make("p", { className: "small" }, `${title}: `, make("code", {}, text))),
      answer.items && make("p", { className: "small links" }, "Judged as", answer.items.map((item) => link("item", item, item, subject))),
    );
  }

  // The report's own count where calls failed, since a setting and the model's other runs decide how those count.
  function tally(entry, [subject, answers]) {
    const runs = (wanted) => answers.filter(wanted).reduce((sum, answer) => sum + answer.runs.length, 0);
    const [passes, graded] = new Map(Object.entries(entry.tallies ?? {})).get(subject) ?? [runs((answer) => answer.passed), runs((answer) => "passed" in answer)];
    return { passes, graded, words: graded ? `${passes} of ${graded} passed` : counted(runs(() => true), "run") };
  }

  function everyModel(entry) {
    if (entry.answers.length < 2) return [];
    const repeated = entry.answers.some(([, answers]) => answers.length > 1 || answers[0].runs.length > 1);
    const withText = entry.answers.some(([, answers]) => answers.some((answer) => "text" in answer));
    const line = (one) => {
      const [subject, answers] = one;
      const { passes, graded, words } = tally(entry, one);
      const commonest = answers.find((answer) => "text" in answer) ?? answers[0];
      const whole = badge(words, !graded ? "" : passes === graded ? "good" : passes ? "warn" : "bad");
      const text = commonest.text?.length > ANSWER_SHOWN ? `${commonest.text.slice(0, ANSWER_SHOWN - 1)}…` : commonest.text;
      return [
        make("dt", {}, make("a", { href: `#${new URLSearchParams({ Subject: subject, at: "runs" })}` }, shown(subject)), " ", repeated && whole),
        make("dd", {}, text && make("code", {}, text), " ", make("span", { className: "aside" }, repeated && `given ${counted(commonest.runs.length, "time")} `, gradeOf(commonest))),
      ];
    };
    return [
      make("h2", {}, `Each model's ${repeated ? "commonest " : ""}${withText ? "answer" : "result"}`),
      make("dl", { className: "by-model" }, entry.answers.map(line)),
      make("h2", { id: "runs" }, "One model's runs"),
    ];
  }

  function runs(entry, state) {
    const place = Math.max(entry.answers.findIndex(([name]) => name === state.get("Subject")), 0);
    const [subject, answers] = entry.answers[place];
    const subjects = entry.answers.map(([name]) => name);
    const titles = entry.answers.map((one) => `${shown(one[0])}: ${tally(entry, one).words}`);
    return make(
      "section",
      { className: "repeats" },
      subjects.length > 1
        ? make("label", { className: "choice" }, "Model", picker("Model", "Subject", titles, subjects, place))
        : make("p", { className: "lede" }, titles[0]),
      toolCalls(answers, state),
      difference(answers, state),
      make("h2", {}, answers.length > 1 ? "Every run" : "Answer"),
      make("div", { className: answers.length > 1 ? "answers" : "" }, answers.map((answer) => answerCard(answer, subject))),
      pages.has(subject) && make("p", { className: "more" }, modelName(subject, `The page of ${shown(subject)}`)),
    );
  }

  function rulings(entry, state) {
    const fit = ([config, judge]) => 2 * (config === state.get("Config") || config === null) + (judge === state.get("Judge"));
    const withReasons = entry.rulings.some(([, , calls]) => calls.some((call) => call[2]));
    const withConfigs = new Set(entry.rulings.map(([config]) => config)).size > 1;
    const ruled = ([ruling, count]) => {
      const said = ruling.replace(/ \(.*/s, "");
      const [tone, mark] = said === "no ruling" ? ["warn", ""] : !entry.right ? ["", ""] : said === entry.right ? ["good", "✓ "] : ["bad", "✗ "];
      return badge(`${mark}${ruling}${count > 1 ? ` × ${count}` : ""}`, tone);
    };
    const rowsOf = (one) => {
      const [config, judge, calls] = one;
      const className = judge === state.get("Judge") && (!state.has("Config") || config === state.get("Config")) ? "chosen" : "";
      return (calls.some((call) => call[2]) ? calls.map((call) => [call]) : [calls]).map((own) =>
        make(
          "tr",
          { className },
          make("th", { scope: "row" }, shown(judge)),
          withConfigs && make("td", {}, config === null ? "a person" : shown(config)),
          make("td", {}, own.map(ruled)),
          withReasons && make("td", { className: "reasons" }, own[0][2] ?? ""),
        ),
      );
    };
    const titles = ["Judge", withConfigs && "Prompt", "Ruling", withReasons && "Reasons"].filter(Boolean);
    const table = make(
      "table",
      {},
      make("thead", {}, make("tr", {}, titles.map((title) => make("th", { scope: "col" }, title)))),
      make("tbody", {}, entry.rulings.toSorted((a, b) => fit(b) - fit(a)).map(rowsOf)),
    );
    return [
      make("h2", {}, "Rulings"),
      entry.right && make("p", { className: "small" }, "✓ agrees with the label, and ✗ does not."),
      make("div", { className: "rulings scroll", tabIndex: 0, role: "group", ariaLabel: "Rulings" }, table),
    ];
  }

  function texts(entry) {
    const titled = ([title, text]) => make("div", {}, make("h2", {}, title === "Task" ? "Question" : title), block(text));
    const all = Object.entries(entry.texts ?? {});
    const ofPair = ([title]) => /^Answer [AB]$/.test(title);
    return [all.filter((each) => !ofPair(each)).map(titled), make("div", { className: "pair" }, all.filter(ofPair).map(titled))];
  }

  function facts(entry) {
    const value = (title, text) => (title === "Problem" ? link("problem", text, text, entry.facts.Model) : title.startsWith("Model") ? modelName(text) : text);
    const each = ([title, text]) => make("div", {}, make("dt", {}, title), make("dd", {}, value(title, text)));
    return entry.facts && make("dl", { className: "facts" }, Object.entries(entry.facts).map(each));
  }

  // Why a text is not shown, or what to supply so that it is.
  function lacks(kind, entry, index, atHome) {
    if (atHome) return [say("say-at-home")];
    if (!index.text || entry.left_out) return [say(index.text ? "say-cut" : "say-hidden")];
    const titles = Object.keys(entry.texts ?? {});
    const answered = kind === "problem" ? entry.answers?.some(([, answers]) => answers.some((answer) => "text" in answer)) ?? true : titles.some((title) => title.startsWith("Answer"));
    return [
      !answered && say({ problem: "supply-problem", pair: "supply-pair" }[kind] ?? "supply-text"),
      !titles.includes("Task") && (answered || kind === "problem") && say("supply-task"),
      entry.rulings?.every(([, , calls]) => calls.every((call) => !call[2])) && say("supply-reasons"),
    ];
  }

  async function opened() {
    const query = new URLSearchParams(location.search);
    const kind = Object.keys(KINDS).find((name) => query.has(name));
    if (!kind) return say("say-nothing");
    const title = `${KINDS[kind]} ${query.get(kind)}`;
    document.querySelector("h1").textContent = title;
    document.title = document.title.replace("Evidence", () => title);
    const { index, entry, atHome } = await find(`${kind}:${query.get(kind)}`).catch(() => ({}));
    if (!entry) return say(!index ? "say-unread" : index.held < index.of ? "say-no-room" : "say-unknown");
    return [
      facts(entry),
      lacks(kind, entry, index, atHome),
      texts(entry),
      entry.answers && everyModel(entry),
      entry.answers && following((state) => runs(entry, state)),
      entry.rulings && following((state) => rulings(entry, state)),
      entry.items && [make("h2", {}, "Judged answers"), make("p", { className: "links" }, entry.items.map((item) => link("item", item)))],
    ];
  }

  // A problem's own page holds the rest itself, and has a place for each subject's calls.
  async function fillCalls({ target }) {
    for (const place of target.querySelectorAll(".tool-calls")) {
      const { entry } = await find(`problem:${place.dataset.problem}`).catch(() => ({}));
      place.append(following((state) => toolCalls(new Map(entry?.answers).get(place.dataset.subject) ?? [], state)));
    }
  }

  async function fillEntry() {
    holder.append(...make("div", {}, await opened()).childNodes);
    holder.ariaBusy = "false";
  }

  holder ? fillEntry() : document.addEventListener("jurybox:text", fillCalls);
})();
