// The file of corrections, as `chat/corrections/records.py` describes it.

/** An undoing is saved where an earlier file may hold the correction that it takes back. */
const isWorthSaving = ({ undone, saved, refusal }) => (undone ? saved : !refusal);

const PSEUDONYM = /anon\d+|someone/;
const squeezed = (text) => text.replace(/\s/g, "");

/** Return whether a text could be taken for a message's, as `fits_text` in words.py judges it. */
function fitsText({ name, text }, other) {
  const isPseudonymised = name.match(PSEUDONYM)?.[0] === name;
  const [first, ...pieces] = isPseudonymised ? squeezed(text).split(PSEUDONYM) : [squeezed(text)];
  if (!pieces.length || !other.startsWith(first)) return other === first;
  let at = first.length;
  for (const piece of pieces.slice(0, -1)) {
    if (!other.includes(piece, at)) return false;
    at = other.indexOf(piece, at) + piece.length;
  }
  return other.slice(at).endsWith(pieces.at(-1));
}

function correctionRecords() {
  const threads = new Set(chat.corrections.map(({ message }) => message.correction && message.thread));
  for (const thread of threads) if (thread) noteMembers(thread);
  const byTime = Map.groupBy(chat.messages, ({ time }) => time);
  const byText = new Map();

  /** Return the messages that have its time and could be taken for it, itself among them. */
  function twins(message) {
    const texts = ensure(byText, message.time, () => Map.groupBy(byTime.get(message.time), ({ text }) => squeezed(text)));
    if (!PSEUDONYM.test(message.text)) return texts.get(squeezed(message.text));
    return [...texts].flatMap(([text, its]) => (fitsText(message, text) ? its : [])).sort((a, b) => a.index - b.index);
  }

  function reference(message) {
    const { id, time, name, text, day, channel } = message;
    const its = twins(message);
    const plain = { id, time, speaker: name, text };
    if (day && its.length === 1) return plain;
    return { ...plain, after: textBefore(message), repeat: its.filter((each) => each.channel === channel).indexOf(message) };
  }

  return chat.corrections.filter(isWorthSaving).map(({ kind, message, mark, parent, followers, joins, until, made, undone }) => ({
    channel: message.channel.key,
    ...reference(message),
    ...(kind === "mark" ? { mark: mark ?? null } : { reply_to: parent?.id ?? null }),
    made,
    undone,
    parent: parent && reference(parent),
    followers: followers.length ? followers.map(reference) : undefined,
    joins: joins.length ? joins.map(reference) : undefined,
    until: until && reference(until),
  }));
}

function saveCorrections() {
  const place = currentPlace();
  applyCorrections();
  showAgain(place);
  const lines = correctionRecords().map((record) => `${JSON.stringify(record)}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  Object.assign(element("a"), { href, download: "corrections.jsonl" }).click();
  for (const [key, stored] of storedCorrections()) {
    if (chat.corrections.some((each) => each.key === key && isWorthSaving(each))) store(key, { ...stored, saved: true });
  }
  say("Saved. Give the file to unbraid as --corrections corrections.jsonl");
}
