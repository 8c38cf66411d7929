// The front end of se.play and se.review, which comes after render/compact.js.
// It shows the view that Python sends and reports clicks; it knows no rules.

const SVG = "http://www.w3.org/2000/svg";
const WIDE = 800; // Pixels. From here on, the buttons and the turns stand beside the picture.
const SIDE = 280; // What they need there.
// What the notebook's bars and the prompt take of the window's height, without and with the buttons.
const [BARS, BARS_AND_BUTTONS, LEAST_HEIGHT] = [170, 280, 380];
const ICONS = { "Previous move": "&lsaquo;", "Next move": "&rsaquo;" };
const KEYS = { ArrowLeft: "Previous move", ArrowRight: "Next move" };
const PATIENCE = 4000; // Milliseconds for which the kernel may be silent.
const SILENT = "The kernel does not answer. It is busy with a cell, or the board is disconnected.";
const GONE = "Disconnected: the kernel was restarted or shut down. Run the cell again to play.";

function render({ model, el }) {
  el.classList.add("sackson-board");
  el.tabIndex = -1;
  // marimo would hide all but the first 610 pixels.
  el.getRootNode().host?.closest(".output-area")?.style.setProperty("max-height", "none");
  let trouble = null;
  let timer = null;
  let awaitsFile = false;

  function report(message) {
    trouble = message;
    el.dataset.connected = !trouble;
    if (!el.firstChild) return;
    el.querySelector("[role=status]").textContent = trouble ?? model.get("view").message;
    el.querySelector("fieldset").disabled = Boolean(trouble);
    for (const each of el.querySelectorAll("circle[role]")) each.ariaDisabled = Boolean(trouble);
  }

  // Python answers every message at once. The serial lets it ignore a click on an old picture.
  function send(message) {
    timer ??= setTimeout(() => report(trouble ?? SILENT), PATIENCE);
    model.send(message);
  }

  function receive({ kind, name, text }) {
    clearTimeout(timer);
    timer = null;
    report(null);
    if (kind !== "file" || !awaitsFile) return;
    awaitsFile = false;
    const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
    element("a", { href, download: name }).click();
  }

  function click(kind, name) {
    const { busy, serial } = model.get("view");
    if (busy || trouble) return;
    awaitsFile = name === "Save record";
    send({ kind, name, serial });
  }

  function show() {
    const view = model.get("view");
    if (!view?.svg) return; // The first view is still on its way.
    const buttons = (kind, all) => all.map((each) => button(each, () => click(kind, each.name)));
    const hadFocus = el.contains(el.getRootNode().activeElement);
    const scrolled = el.querySelector("ol")?.scrollTop ?? 0;
    const opensRules = view.rules && el.firstChild && !el.querySelector("pre");

    const picture = part("picture", { innerHTML: view.svg });
    picture.firstElementChild.setAttribute("role", "group");
    picture.firstElementChild.append(...view.spots.map((s) => spot(s, () => click("spot", s.name))));
    // The replay covers the picture, which keeps its room, so that the buttons stay where they are.
    if (view.replay) picture.insertAdjacentHTML("beforeend", view.replay);
    const turns = view.turns.map((turn, i) => entry(turn, i + 1, click));
    const seats = view.names.map((name, seat) =>
      button({ name, marked: seat === view.seat }, () => click("seat", seat)),
    );
    const list = element("ol", { ariaLabel: "Turns" }, ...turns);
    const still = `.sackson-still-${view.id}`;
    el.replaceChildren(
      element("style", {}, `${still}, .jp-OutputArea-child:has(${still}) { display: none }`),
      element("p", { role: "status" }),
      picture,
      element(
        "fieldset",
        { className: "sackson-side" },
        part("tools", {}, ...buttons("tool", view.tools.map((t) => ({ ...t, icon: ICONS[t.name] })))),
        part("moves", {}, ...buttons("move", view.moves)),
        element("ul", { className: "sackson-scores", innerHTML: view.scores }),
        part("line", {}, view.line ? `Best line: ${view.line}` : ""),
        view.chart ? part("seats", {}, "Worst moves of", ...seats) : "",
        view.chart ? chart(view.chart, turns.length, click) : "",
        list,
      ),
      view.rules ? element("pre", {}, view.rules) : "",
    );
    Object.assign(el.dataset, { serial: view.serial, busy: view.busy });
    report(trouble);
    fit(scrolled);
    if (opensRules) el.lastChild.scrollIntoView({ block: "nearest" });
    if (hadFocus) el.focus({ preventScroll: true });
    if (view.still) storeStill(model, view);
  }

  // Size the picture, and scroll the list no further from `scrolled` than shows the marked turn.
  function fit(scrolled = el.querySelector("ol")?.scrollTop) {
    if (!el.firstChild) return;
    const isWide = el.clientWidth >= WIDE;
    const height = Math.max(LEAST_HEIGHT, innerHeight - (isWide ? BARS : BARS_AND_BUTTONS));
    const room = [el.clientWidth - SIDE * isWide, height];
    el.dataset.wide = isWide;
    const picture = el.querySelector(".sackson-picture > svg");
    if (el.clientWidth) fitPicture(el, picture, model.get("view").boardWidth, () => room);
    const list = el.querySelector("ol");
    const turn = [...list.children].findLast((each) => each.firstChild.ariaPressed === "true");
    if (!turn) return;
    const least = turn.offsetTop + turn.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(Math.max(scrolled, least), turn.offsetTop);
  }

  el.onkeydown = (event) => {
    if (!KEYS[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    click("tool", KEYS[event.key]);
  };
  const refit = () => fit();
  const sizes = new ResizeObserver(refit);
  sizes.observe(el);
  addEventListener("resize", refit);
  model.on("change:view", show);
  model.on("msg:custom", receive);
  // Jupyter sends this when the link breaks or comes back, and does not tell which.
  model.on("comm_live_update", () => {
    report(GONE);
    try {
      send({ kind: "ping" });
    } catch {
      // The link is closed.
    }
  });
  show();
  send({ kind: "ping" });
  return () => {
    sizes.disconnect();
    removeEventListener("resize", refit);
    clearTimeout(timer);
  };
}

// A reload makes JupyterLab forget which output Python's updates are for, so the board finds it.
function storeStill(model, { id, still }) {
  for (const { outputs } of model.widget_manager?.context?.model?.cells ?? []) {
    for (let i = 0; i < (outputs?.length ?? 0); i++) {
      const html = String(outputs.get(i).data["text/html"]);
      if (html === still || !html.startsWith(`<div class="sackson-still-${id}"`)) continue;
      outputs.set(i, { output_type: "display_data", data: { "text/html": still }, metadata: {} });
    }
  }
}

function part(name, properties, ...children) {
  return element("div", { className: `sackson-${name}`, ...properties }, ...children);
}

function chart({ svg, spots, ends: [left, right] }, turns, click) {
  const made = part("chart", { innerHTML: svg });
  const discs = spots.map((s) => spot({ ...s, radius: 7.5 }, () => click("note", s.number)));
  made.firstElementChild.setAttribute("role", "group");
  made.firstElementChild.append(...discs);
  made.onclick = (event) => {
    if (discs.includes(event.target)) return;
    const { x, width } = made.firstElementChild.getBoundingClientRect();
    const share = ((event.clientX - x) / width - left) / (right - left);
    click("turn", Math.min(Math.max(Math.round(share * turns), 1), turns));
  };
  return made;
}

// A turn of the list. Each of its notes leads to the position before that note's own move.
function entry(turn, number, click) {
  const notes = turn.notes.map(({ name, number, rank, own, marked }) => {
    const words = rank ? [element("b", {}, rank), ` ${name}`] : [name];
    const onclick = (event) => (event.stopPropagation(), click("note", number));
    const note = element(rank && own ? "mark" : "small", {}, ...words);
    return element("button", { className: "sackson-note", ariaCurrent: marked, onclick }, note);
  });
  return element("li", { onclick: () => click("turn", number) }, button(turn, null), ...notes);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function spot({ name, x, y, radius }, click) {
  const circle = document.createElementNS(SVG, "circle");
  const attributes = { cx: x, cy: y, r: radius, role: "button", tabindex: 0, "aria-label": name };
  for (const [key, value] of Object.entries(attributes)) circle.setAttribute(key, value);
  circle.onclick = click;
  circle.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    event.stopPropagation();
    click();
  };
  return circle;
}

function button({ name, icon, label, marked: ariaPressed, disabled }, onclick) {
  const properties = { innerHTML: icon ?? "", ariaLabel: name, ariaPressed, disabled, onclick };
  const made = element("button", properties, ...(label ? [element("b", {}, label)] : []));
  if (icon) made.title = name;
  else made.prepend(name);
  return made;
}

export default { render };
