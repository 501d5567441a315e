// The corrections that the browser remembers. Each has a key of its own, so that two tabs never
// write over each other's. Any local file may be able to read them, so names and texts are hashed.

const MEMORY = "correction ";
const refusedByBrowser = new Map(); // What it would not store lasts as long as the tab.
let byContent; // The messages, by the hash of their speaker and text.

function hash(text) {
  let [low, high] = [0x811c9dc5, 0x9e3779b9];
  // Pseudonyms are numbered in order of appearance, so another export may number them otherwise.
  const steady = text.replace(/anon\d+/g, "anon");
  for (let at = 0; at < steady.length; at++) {
    low = Math.imul(low ^ steady.charCodeAt(at), 0x01000193);
    high = Math.imul(high ^ low ^ (high >>> 15), 0x85ebca6b);
  }
  return (low >>> 0).toString(36) + (high >>> 0).toString(36);
}

const isSpoken = ({ system, bot }) => !system && !bot;
const contentHash = ({ name, text }) => hash(`${name}\n${text}`);

/** Return the text before a message, passing over what `--skip` may leave out. */
function textBefore({ channel, position }) {
  let at = position - 1;
  while (at >= 0 && !isSpoken(channel.messages[at])) at--;
  return channel.messages[at]?.text ?? "";
}

/** Return whether two times are one, whatever `--timezone` made of them. */
function sameTime(one, other) {
  return one?.slice(0, 19) === other?.slice(0, 19) || (one?.length > 19 && Date.parse(one) === Date.parse(other));
}

function sayingTheSame(content, time) {
  byContent ??= Map.groupBy(chat.messages, contentHash);
  return (byContent.get(content) ?? []).filter((each) => sameTime(each.time, time));
}

/** Return what tells a message from all others, in this export or in a later one. */
function traceOf(message) {
  const { id, time, name, channel } = message;
  const content = contentHash(message);
  const repeat = sayingTheSame(content, time).filter((each) => each.channel === channel).indexOf(message);
  const before = textBefore(message);
  return [id, time, content, hash(name), hash(channel.key), before && hash(before), repeat];
}

/** Return the message that left a trace, if this chat has it. */
function traced([id, time, content, speaker, place, before, repeat], channels = chat.channels) {
  const isHome = ({ channel }) => hash(channel.key) === place;
  // With no date, nothing would give away a position that has moved.
  const isPosition = (each) => /^\d+$/.test(id) && (!each.day || id === String(each.position));
  const hasId = (each) => each?.id === id && !isPosition(each);
  const inPlace = (each) => !before || !textBefore(each) || hash(textBefore(each)) === before;
  const same = sayingTheSame(content, time).filter(({ channel }) => channels.includes(channel));
  const near = same.some(isHome) ? same.filter(isHome) : same;
  const placed = near.filter(inPlace);
  const alone = near.length === 1 && !repeat && near[0].day && isHome(near[0]) ? near[0] : undefined;
  const isEdited = (each) => hasId(each) && sameTime(each.time, time) && hash(each.name) === speaker && (each.day || isHome(each));
  const counted = placed.includes(near[repeat]) ? near[repeat] : undefined;
  // After `--skip` or `--since`, nothing tells a short number from a position.
  const [first, second] = /^\d{1,7}$/.test(id) ? [counted, near.find(hasId)] : [near.find(hasId), counted];
  return first ?? second ?? placed[0] ?? alone ?? channels.map(({ ids }) => ids.get(id)).find(isEdited);
}

/** Store a correction, and return whether the browser took it. */
function remember(correction) {
  const { key, message, parent, followers, joins, until, ...plain } = correction;
  correction.key ??= `${MEMORY}${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;
  return store(correction.key, {
    ...plain,
    message: traceOf(message),
    parent: parent && traceOf(parent),
    until: until && traceOf(until),
    followers: followers.map(traceOf),
    joins: joins.map(traceOf),
  });
}

function store(key, stored) {
  const isTaken = Boolean(remembered(key, stored));
  if (isTaken) refusedByBrowser.delete(key);
  else refusedByBrowser.set(key, stored);
  return isTaken;
}

function forget({ key }) {
  refusedByBrowser.delete(key);
  if (key) remembered(key, null);
}

function storedCorrections() {
  const keys = rememberedKeys().filter((key) => key.startsWith(MEMORY));
  return new Map([...keys.map((key) => [key, remembered(key)]), ...refusedByBrowser]);
}

/** Return the latest correction of each kind for each message: remembered, or written with the page. */
function recallCorrections() {
  const recalled = [...storedCorrections()].flatMap(([key, stored]) => {
    const message = stored && traced(stored.message);
    if (!message) return []; // It is of another chat.
    const near = (trace) => (trace ? traced(trace, [message.channel]) : undefined);
    const all = (traces) => traces.map(near).filter(Boolean).sort((a, b) => a.position - b.position);
    const parent = near(stored.parent);
    const refusal = stored.parent && !canAnswer(message, parent) ? "its parent is not in this page" : undefined;
    return { ...stored, key, message, parent, refusal, followers: all(stored.followers), joins: all(stored.joins), until: near(stored.until) };
  });
  const inOrder = [...chat.written, ...recalled].sort((a, b) => (a.made > b.made) - (a.made < b.made));
  return [...new Map(inOrder.map((each) => [`${each.kind} ${each.message.index}`, each])).values()];
}

/** Take over corrections that were stored by id alone, under the name of the chat's first message. */
function migrateMemory() {
  const [first] = chat.messages;
  const key = `corrections ${JSON.stringify([first?.channel.key, first?.key, first?.time, first?.speaker.key])}`;
  const taken = (remembered(key) ?? []).map(([place, id, replyTo]) => {
    const ids = chat.channels.find((channel) => channel.key === place)?.ids;
    const [message, parent] = [ids?.get(id), ids?.get(replyTo)];
    const fits = canCorrect(message) && (replyTo === null || canAnswer(message, parent));
    return fits && remember({ kind: "link", message, parent, made: "", followers: [], joins: [] });
  });
  if (taken.every(Boolean)) remembered(key, null);
}
