// How a message looks in the timeline, and a thread in the list beside it.

const NEAR = 40; // A parent more rows away than this is quoted, and its arc is only begun.
const MAX_MARKS = 200;
const MAX_BEADS = 60;
const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "full", timeZone: "UTC" });

// Times are shown as the chat recorded them, not moved to the reader's time zone.
const dayOf = (message) => (message?.time?.includes("T") ? message.time.slice(0, 10) : "");
const clockOf = ({ time }) => time?.split("T").at(-1).slice(0, 5);

/** Return how many rows above a message its parent is shown, or Infinity if it is not. */
function reach({ parent, shownAt }) {
  return parent.shownAt < 0 ? Infinity : shownAt - parent.shownAt;
}

function messageRow(message, previous, { terms, manyChannels }) {
  const { thread, parent } = message;
  const opens = thread?.messages[0] === message;
  const text = element("div", "text", ...highlighted(message.text, terms));
  text.dir = "auto";
  const quote = parent && reach(message) > NEAR
    && element("div", "quote", "↑ ", element("bdi", "", parent.name), `: ${excerpt(parent.text, 200)}`);
  const doubt = `${message.replyTo === null ? "new thread" : "reply"}? ${percent(message.confidence)}`;
  const classes = [thread?.hue, thread && "threaded", opens && "opens", message.system && "system"];
  return element(
    "div",
    ["row", ...classes].filter(Boolean).join(" "),
    divider(message, previous, manyChannels),
    element(
      "div",
      "message",
      element("span", "dot"),
      element("span", "clock", clockOf(message)),
      element("bdi", "speaker", ...highlighted(excerpt(message.name, 80), terms)),
      element("div", "body", quote, text),
      element(
        "span",
        "badges",
        message.uncertain && element("span", "badge", doubt),
        opens && unansweredBadge(thread),
      ),
    ),
  );
}

function unansweredBadge(thread) {
  return thread.unanswered && element("span", "badge open", "unanswered");
}

function divider(message, previous, manyChannels) {
  const day = dayOf(message);
  const newChannel = manyChannels && message.channel !== previous?.channel;
  if (!newChannel && (!day || day === dayOf(previous))) return null;
  return element(
    "div",
    "divider",
    newChannel && element("bdi", "", excerpt(message.channel.name, 200)),
    day && element("span", "", DAY.format(new Date(day))),
  );
}

/** Return the text as strings, with `mark` elements where the search terms match. */
function highlighted(text, terms) {
  if (!terms.length) return [text];
  const pieces = [];
  let done = 0;
  for (const match of text.matchAll(new RegExp(terms.map((term) => term.source).join("|"), "giu"))) {
    if (pieces.length >= 2 * MAX_MARKS) break;
    pieces.push(text.slice(done, match.index), element("mark", "", match[0]));
    done = match.index + match[0].length;
  }
  return [...pieces, text.slice(done)];
}

function threadCard(thread) {
  const [{ name, text }] = thread.messages;
  const extent = `${plural(thread.messages.length, "message")} · ${plural(thread.nSpeakers, "speaker")}`;
  const opening = [excerpt(name, 40), excerpt(text, 200)].map((part) => element("bdi", "", part));
  return element("div", `card ${thread.hue}`, element(
    "div",
    "",
    element("p", "opening", ...opening),
    strand(thread),
    element("p", "extent", extent, unansweredBadge(thread)),
  ));
}

/** Draw where in its channel the thread's messages are. */
function strand({ messages }) {
  const x = ({ position, channel }) => 1 + (98 * position) / Math.max(1, channel.size - 1);
  const stride = Math.ceil(messages.length / MAX_BEADS);
  const beads = messages.filter((_, at) => at % stride === 0).map((each) => `M${x(each)} 1h0.01`);
  return shape(
    "svg",
    { class: "strand", viewBox: "0 0 100 2", preserveAspectRatio: "none", "aria-hidden": true },
    shape("path", { class: "track", d: "M1 1H99" }),
    shape("path", { class: "span", d: `M${x(messages[0])} 1H${x(messages.at(-1))}` }),
    shape("path", { class: "beads", d: beads.join("") }),
  );
}

/** Return a sentence on a message and how it was linked. */
function describe(message) {
  const { id, replyTo, parent, given, confidence, addressee } = message;
  const target = parent ? `${parent.name} (${replyTo})` : replyTo;
  const starts = given || confidence !== null || message.thread?.messages[0] === message;
  return [
    id === null ? "Message" : `Message ${id}`,
    message.time?.replace("T", " "),
    replyTo !== null ? `replies to ${target}` : starts ? "starts a thread" : "no known parent",
    given ? "given by the chat" : confidence !== null && `${percent(confidence)} confidence`,
    addressee && `addressed to ${addressee}`,
  ].filter(Boolean).map((part) => excerpt(part, 100)).join(" · ");
}
