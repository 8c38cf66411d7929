// The front end of se.play. It shows the view that Python sends and reports clicks; it knows no rules.

const SVG = "http://www.w3.org/2000/svg";
const NARROW = 560; // Pixels. Below that, words take the place of the picture's side panel.
const WIDE = 960; // From here on, the list of turns stands beside the picture.
const PATIENCE = 4000; // Milliseconds for which the kernel may be silent.
const SILENT = "The kernel does not answer. It is busy with a cell, or the board is disconnected.";
const GONE = "Disconnected: the kernel was restarted or shut down. Run the cell again to play.";

function render({ model, el }) {
  el.classList.add("sackson-board");
  el.tabIndex = -1;
  let trouble = null;
  let timer = null;
  let awaitsFile = false;

  function report(message) {
    trouble = message;
    el.dataset.connected = !trouble;
    el.querySelector("[role=status]").textContent = trouble ?? model.get("view").message;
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

  function show() {
    const view = model.get("view");
    const click = (kind, name) => () => {
      if (view.busy) return;
      awaitsFile = name === "Save record";
      send({ kind, name, serial: view.serial });
    };
    const buttons = (kind, all) => all.map((each) => button(each, click(kind, each.name)));
    const hadFocus = el.contains(document.activeElement);

    const picture = element("div", { className: "sackson-picture", innerHTML: view.svg });
    picture.firstElementChild.setAttribute("role", "group");
    picture.firstElementChild.append(...view.spots.map((s) => spot(s, click("spot", s.name))));
    const turns = view.turns.map((turn, i) => element("li", {}, button(turn, click("turn", i))));
    const list = element("ol", { ariaLabel: "Turns", hidden: !turns.length }, ...turns);
    el.replaceChildren(
      element("style", {}, `.${view.still}, .jp-OutputArea-child:has(.${view.still}) { display: none }`),
      element("p", { role: "status" }),
      view.replay ? element("div", { innerHTML: view.replay }) : picture,
      element("p", { className: "sackson-standing" }, view.standing),
      element("div", { className: "sackson-moves" }, ...buttons("move", view.moves)),
      element("div", { className: "sackson-tools" }, ...buttons("tool", view.tools)),
      view.rules ? element("pre", {}, view.rules) : list,
    );
    Object.assign(el.dataset, { serial: view.serial, busy: view.busy });
    fit();
    const marked = turns.findLast((turn) => turn.firstChild.ariaPressed === "true");
    if (marked) list.scrollTop = marked.offsetTop + marked.offsetHeight - list.clientHeight;
    report(trouble);
    if (hadFocus) el.focus({ preventScroll: true });
  }

  function fit() {
    el.dataset.wide = el.clientWidth >= WIDE;
    const picture = el.querySelector(".sackson-picture > svg");
    if (!picture) return;
    const { width, height } = picture;
    const isNarrow = el.clientWidth < NARROW;
    const shown = isNarrow ? model.get("view").boardWidth - 14 : width.baseVal.value;
    picture.setAttribute("viewBox", `0 0 ${shown} ${height.baseVal.value}`);
    picture.style.aspectRatio = shown / height.baseVal.value;
    el.dataset.narrow = isNarrow;
  }

  const sizes = new ResizeObserver(fit);
  sizes.observe(el);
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
    clearTimeout(timer);
  };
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

function button({ name, icon, label, marked }, onclick) {
  const properties = { innerHTML: icon ?? "", ariaLabel: name, ariaPressed: marked, onclick };
  const made = element("button", properties, ...(label ? [element("b", {}, label)] : []));
  if (icon) made.title = name;
  else made.prepend(name);
  return made;
}

export default { render };
