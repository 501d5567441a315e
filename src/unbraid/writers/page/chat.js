// The chat: messages, joined to their channels, speakers and parents.

const UNCERTAIN = Number(document.body.dataset.uncertain);
const NO_FILES = [];

function* readRows(kind) {
  for (const block of document.querySelectorAll(`script[data-rows="${kind}"]`)) {
    yield* JSON.parse(block.textContent);
    block.remove();
  }
}

/** Return the channels, speakers and messages, with each channel's messages together. */
function loadChat() {
  const channels = new Map();
  const speakers = new Map();
  const written = []; // The corrections that the page was written with.
  for (const row of readRows("messages")) {
    const [place, id, name, speakerId, time, text, system, replyTo, label, given, confidence, addressee, more] = row;
    const channel = ensure(channels, place, () => (
      { key: place, name: place, size: 0, messages: [], ids: new Map(), latest: new Map() }
    ));
    const speaker = ensure(speakers, speakerId ?? name, () => ({ key: speakerId ?? name, name, size: 0, tag: "" }));
    const parent = channel.ids.get(replyTo);
    // In a platform's thread, a message with no known parent there goes with the one before it.
    const follows = label === null || parent?.label === label ? parent : channel.latest.get(label);
    const link = { parent, replyTo, given, confidence, follows };
    const corrected = (parent || replyTo === null) && more.corrected;
    const message = {
      channel, id, name, speaker, time, text, system, label, addressee,
      day: time?.includes("T") ? time.slice(0, 10) : "",
      files: more.files ?? NO_FILES,
      permalink: more.permalink,
      bot: more.bot,
      threadGiven: more.thread_given,
      link,
      uncorrected: corrected ? uncorrectedLink(corrected, channel) : link,
      correction: null, // The reader's correction of its link.
      mark: null, // The reader's mark on its question.
      question: null,
      key: id ?? `@${channel.size}`,
      position: channel.size++, // In its channel.
      index: -1, // In the whole chat.
      shownAt: -1, // In the timeline, or -1.
      thread: null,
      folded: null,
    };
    if (corrected) written.push({ kind: "link", message, parent, made: corrected.made });
    if (more.marked) written.push({ kind: "mark", message, ...more.marked });
    channel.ids.set(message.key, message);
    channel.latest.set(label, message);
    if (!system) speaker.size++;
    channel.messages.push(message);
  }
  const messages = [...channels.values()].flatMap((channel) => channel.messages);
  messages.forEach((message, index) => { message.index = index; });
  tagNamesakes(messages);
  return {
    channels: [...channels.values()],
    speakers: [...speakers.values()].filter((speaker) => speaker.size),
    messages,
    written: written.map((correction) => ({ ...correction, saved: true, followers: [], joins: [] })),
    found: loadQuestions(channels),
    corrections: [],
    threads: [],
    questions: [],
    answers: new Set(),
    end: messages.reduce((last, message) => (message.day > last ? message.day : last), ""),
  };
}

function uncorrectedLink({ reply_to: replyTo, given, confidence, follows }, { ids }) {
  return { parent: ids.get(replyTo), replyTo, given, confidence, follows: ids.get(follows) };
}

/** Number the people who share a name, in order of first message. */
function tagNamesakes(messages) {
  const holders = new Map();
  for (const { name, speaker, system } of messages) {
    if (!system) ensure(holders, name, () => new Set()).add(speaker);
  }
  for (const people of holders.values()) {
    if (people.size > 1) [...people].forEach((speaker, at) => { speaker.tag = ` (${at + 1})`; });
  }
}

/** Return the name of a speaker or a channel, or of whoever wrote a message. */
const nameOf = (named, length = 60) => excerpt(named.name, length) + ((named.speaker ?? named).tag ?? "");
const isUncertain = ({ link }) => link.confidence !== null && link.confidence < UNCERTAIN;
const gist = ({ text, files }) => excerpt(text.trim() || files.join(", "), 200);
