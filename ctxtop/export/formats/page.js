for (const figure of document.querySelectorAll("figure")) {
  const { layers, bars } = JSON.parse(figure.querySelector("script").textContent);
  const [plot, cursor, tip] = [".plot", ".cursor", ".tip"].map((name) => figure.querySelector(name));
  let shown = 0;

  const element = (tag, className, ...children) => {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  };
  const line = (className, name, value) =>
    element("p", className, element("span", "", ...name), element("b", "", value));

  const show = (position) => {
    shown = Math.max(0, Math.min(bars.length - 1, position));
    const [heading, total, values, marks] = bars[shown];
    const parts = layers.flatMap(([hue, label], at) =>
      values[at] ? [line(hue, [element("i", "swatch"), label], "≈" + values[at])] : []);
    tip.replaceChildren(
      line("heading", [heading], total), ...parts.reverse(), ...marks.map((mark) => element("p", "", mark)));
    cursor.hidden = tip.hidden = false;
    const x = ((shown + 0.5) / bars.length) * plot.clientWidth;
    const beside = x > plot.clientWidth / 2 ? x - tip.offsetWidth - 12 : x + 12;
    cursor.style.left = `${x}px`;
    tip.style.left = `${Math.max(-40, Math.min(beside, plot.clientWidth - tip.offsetWidth))}px`;
  };
  const hide = () => { cursor.hidden = tip.hidden = true; };

  plot.onpointermove = plot.onpointerdown = (event) =>
    show(Math.floor(((event.clientX - plot.getBoundingClientRect().left) / plot.clientWidth) * bars.length));
  plot.onpointerleave = (event) => { if (event.pointerType === "mouse") hide(); };
  plot.onblur = hide;
  plot.onkeydown = (event) => {
    const to = { ArrowLeft: shown - 1, ArrowRight: shown + 1, Home: 0, End: bars.length }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    show(to);
  };
}
