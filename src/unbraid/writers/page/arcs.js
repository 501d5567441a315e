// The arcs that join each reply in the timeline to its parent.

const BEND = 150; // The most pixels that an arc takes to turn. A longer arc has a straight middle.
const STUB = 22;

/** Draw into `svg` the arcs that touch or pass the rows now in the document. */
function drawArcs(svg, list) {
  const { left, top, height } = list.body.getBoundingClientRect();
  const dots = list.rows.map((row) => row.querySelector(".dot").getBoundingClientRect());
  if (!dots.length) return svg.replaceChildren();
  const x = dots[0].left + dots[0].width / 2 - left;
  // An end beyond these rows is far enough off the screen for its exact place not to show.
  const y = (index) => {
    const dot = dots[index - list.start];
    if (dot) return dot.top + dot.height / 2 - top;
    return index < list.start ? -2 * BEND : height + 2 * BEND;
  };

  const arcs = [];
  for (const message of list.items.slice(list.start, list.end + NEAR)) {
    const { parent } = message.link;
    if (!parent || parent.shownAt >= list.end) continue;
    const distance = reach(message);
    const from = y(message.shownAt);
    const width = (x - 6) * (1 - Math.exp(-distance / 6.5));
    const path = distance > NEAR
      ? `M${x} ${from}q${-STUB} 0 ${-STUB} ${-STUB}`
      : arcPath(x, from, y(parent.shownAt), width);
    const style = `${message.thread?.hue} ${isUncertain(message) ? "uncertain" : ""}`;
    arcs.push(Object.assign(shape("path", { d: path, class: style }), { thread: message.thread }));
  }
  return svg.replaceChildren(...arcs);
}

function arcPath(x, from, to, width) {
  const bend = Math.min(BEND, (from - to) / 2);
  const turn = `A${width} ${bend} 0 0 1`;
  return `M${x} ${from}${turn} ${x - width} ${from - bend}V${to + bend}${turn} ${x} ${to}`;
}
