// The front end of se.play. It shows the view that Python sends and reports clicks; it knows no rules.

const SVG = "http://www.w3.org/2000/svg";

function render({ model, el }) {
  el.classList.add("sackson-board");

  function show() {
    const view = model.get("view");
    // The serial lets Python ignore a click on a picture that is out of date.
    const send = (kind, name) => model.send({ kind, name, serial: view.serial });
    const hadFocus = el.contains(document.activeElement);

    el.innerHTML = view.svg;
    el.dataset.serial = view.serial;
    el.dataset.busy = view.busy;
    const picture = el.querySelector("svg");
    picture.setAttribute("role", "group");
    picture.append(...view.spots.map((spot) => spotElement(spot, () => send("spot", spot.name))));

    const moves = view.moves.map((move) => buttonElement(move, () => send("move", move.name)));
    const tools = view.tools.map((name) => buttonElement({ name }, () => send("tool", name)));
    const message = document.createElement("span");
    message.setAttribute("role", "status");
    message.textContent = view.message;
    el.append(row("sackson-moves", moves), row("sackson-tools", [...tools, message]));

    el.tabIndex = -1;
    if (hadFocus) el.focus({ preventScroll: true });
  }

  model.on("change:view", show);
  show();
  return () => model.off("change:view", show);
}

function spotElement({ name, x, y, radius }, click) {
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

function buttonElement({ name, icon }, click) {
  const button = document.createElement("button");
  button.innerHTML = icon ?? "";
  button.append(name);
  button.setAttribute("aria-label", name);
  button.onclick = click;
  return button;
}

function row(className, children) {
  const element = document.createElement("div");
  element.className = className;
  element.append(...children);
  return element;
}

export default { render };
