// How a message looks in the timeline, and a thread or a question in the list beside it.

const NEAR = 40; // A parent more rows away than this is quoted, and its arc is only begun.
const MAX_BEADS = 60;

/** Return how many rows above a message its parent is shown, or Infinity if it is not. */
function reach({ link: { parent }, shownAt }) {
  return parent.shownAt < 0 ? Infinity : shownAt - parent.shownAt;
}

function messageRow(message, previous, terms) {
  const { thread, question, mark, link: { parent, replyTo, confidence } } = message;
  const opens = thread?.opening === message;
  const quote = parent && reach(message) > NEAR
    && element("div", "quote", "↑ ", element("bdi", "", nameOf(parent)), ": ", element("bdi", "", gist(parent)));
  const files = message.files.map((name) => element("bdi", "file", ...highlighted(name, terms)));
  const doubt = `${replyTo === null ? "new thread" : "reply"}? ${percent(confidence)}`;
  const classes = [thread?.hue, thread && "threaded", opens && "opens", message.system && "system", message === picking?.message && "picked"];
  return element(
    "div",
    ["row", ...classes].filter(Boolean).join(" "),
    divider(message, previous),
    element(
      "div",
      "message",
      element("span", "dot"),
      clock(message),
      element("bdi", "speaker", ...highlighted(nameOf(message, 80), terms)),
      element("div", "body", quote, element("div", "text", ...formatted(message.text, terms)), ...files),
      element(
        "span",
        "badges",
        message.bot && element("span", "badge plain", "bot"),
        message.correction && element("span", "badge plain", "corrected"),
        isUncertain(message) && element("span", "badge", doubt),
        mark && element("span", "badge plain", mark.mark),
        question && isOpen(question) && statusBadge(question),
        chat.answers.has(message) && element("span", "badge answered", "answer"),
      ),
    ),
  );
}

/** Return the time of day, which leads to the message on its platform where that is known. */
function clock(message) {
  if (!message.permalink) return element("span", "clock", clockOf(message));
  return Object.assign(outwardLink(message.permalink, "clock", clockOf(message) ?? "↗"), { title: "Open the original" });
}

function statusBadge({ status, opening }) {
  return element("span", `badge ${status}`, opening.mark && status === "self-resolved" ? "resolved" : status);
}

/** A thread's status is that of its first question. Any later ones that are open are counted. */
function cardBadges(card) {
  const [first, ...later] = questionsOf(card);
  const open = later.filter(isOpen).length;
  const count = open && element("span", "badge unanswered", `+${number(open)} open`);
  return element("span", "", first && statusBadge(first), count);
}

function divider({ day, channel }, previous) {
  const newChannel = chat.channels.length > 1 && channel !== previous?.channel;
  if (!newChannel && (!day || day === previous?.day)) return null;
  return element(
    "div",
    "divider",
    newChannel && element("bdi", "", nameOf(channel, 200)),
    day && element("span", "", longDate(day)),
  );
}

function cardRow(card) {
  const [{ opening }, thread] = [card, threadOf(card)];
  const { messages, nSpeakers } = thread;
  const where = [opening.day && shortDate(opening.day), chat.channels.length > 1 && nameOf(opening.channel)];
  return element("div", `card ${thread.hue}`, element(
    "div",
    "",
    element("p", "where", where.filter(Boolean).join(" · ")),
    element("p", "opening", element("bdi", "", nameOf(opening, 40)), element("bdi", "", gist(opening))),
    strand(thread),
    element("p", "extent", `${plural(messages.length, "message")} · ${plural(nSpeakers, "speaker")}`, cardBadges(card)),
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
  const { id, correction, addressee, speaker, question, link: { replyTo, parent, given, confidence } } = message;
  const target = parent ? `${nameOf(parent)} (${replyTo})` : replyTo;
  const starts = given || confidence !== null || message.thread?.opening === message;
  const source = correction ? "corrected by a reader" : given && "given by the chat";
  return [
    id === null ? "Message" : `Message ${id}`,
    speaker.tag && `by ${speaker.key}`,
    message.time?.replace("T", " "),
    replyTo !== null ? `replies to ${target}` : starts ? "starts a thread" : "no known parent",
    source || (confidence !== null && `${percent(Math.min(confidence, 0.99))} confidence`),
    !correction && addressee && `addressed to ${addressee}`,
    question?.answer && `${question.status} by ${nameOf(question.answer)}`,
  ].filter(Boolean).map((part) => excerpt(part, 100)).join(" · ");
}
