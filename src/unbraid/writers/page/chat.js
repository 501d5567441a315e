// The chat: messages, joined to their channels, speakers, parents and threads.

const N_HUES = 9;
const UNCERTAIN = Number(document.body.dataset.uncertain);
const ADDRESS = /\w{2,10}:\/\/\S+/g;
const QUESTION_MARK = /[?](?![\w=])|[？؟]/;
const QUESTION_WORDS = /\b(any(one|body) (know|here|else)|(does|has|can) (any|some)(one|body)|how (do|can) (i|you|we))\b/i;

function* readMessages() {
  for (const block of document.querySelectorAll('script[type="application/json"]')) {
    yield* JSON.parse(block.textContent);
    block.remove();
  }
}

/** Return the channels, speakers, threads and messages, with each channel's messages together. */
function loadChat() {
  const channels = new Map();
  const speakers = new Map();
  for (const row of readMessages()) {
    const [place, id, name, speakerId, time, text, system, replyTo, label, given, confidence, addressee] = row;
    const channel = ensure(channels, place, () => (
      { name: place, size: 0, messages: [], ids: new Map(), labels: new Map() }
    ));
    const speaker = ensure(speakers, speakerId ?? name, () => ({ name, size: 0 }));
    const parent = channel.ids.get(replyTo);
    const message = {
      channel, id, name, speaker, time, text, system, replyTo, parent, given, confidence, addressee,
      uncertain: confidence !== null && confidence < UNCERTAIN,
      position: channel.size++,
      thread: null,
      shownAt: -1,
    };
    // Where only replies are known, they make the threads.
    if (label !== null) join(message, ensure(channel.labels, label, newThread));
    else if (parent) join(message, parent.thread ?? join(parent, newThread()));
    if (id !== null) channel.ids.set(id, message);
    if (!system) speaker.size++;
    channel.messages.push(message);
  }
  const messages = [...channels.values()].flatMap((channel) => channel.messages);
  return {
    channels: [...channels.values()],
    speakers: [...speakers.values()].filter((speaker) => speaker.size),
    threads: describeThreads(messages),
    messages,
  };
}

function newThread() {
  return { messages: [], nSpeakers: 0, unanswered: false, hue: "" };
}

function join(message, thread) {
  thread.messages.push(message);
  message.thread = thread;
  return thread;
}

function isQuestion({ text, system }) {
  return !system && (QUESTION_MARK.test(text.replace(ADDRESS, "")) || QUESTION_WORDS.test(text));
}

/** Count, mark and colour the threads, and return them in order. A lone notice is not one. */
function describeThreads(messages) {
  const threads = [];
  const busyUntil = new Array(N_HUES).fill(-1);
  messages.forEach((message, index) => {
    const { thread } = message;
    if (thread?.messages[0] !== message) return;
    const lone = thread.messages.length === 1;
    if (lone && message.system) {
      message.thread = null;
      return;
    }
    threads.push(thread);
    thread.nSpeakers = new Set(thread.messages.map((each) => each.speaker)).size;
    thread.unanswered = thread.nSpeakers === 1 && thread.messages.some(isQuestion);
    if (lone) return;
    // The colour that has been free the longest keeps overlapping threads apart.
    const hue = busyUntil.indexOf(Math.min(...busyUntil));
    busyUntil[hue] = index + thread.messages.at(-1).position - message.position;
    thread.hue = `hue-${hue}`;
  });
  return threads;
}
