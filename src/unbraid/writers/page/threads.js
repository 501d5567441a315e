// The threads. They are made again after each correction.

const N_HUES = 9;

/** Give each message its thread, and return the threads in order. A lone notice is not one. */
function findThreads(chat) {
  for (const message of chat.messages) {
    const { follows } = message.link;
    message.thread = null;
    if (follows) join(message, follows.thread ?? join(follows, newThread(follows)));
    else if (message.label !== null || message.correction) join(message, newThread(message));
  }
  const threads = [];
  const busyUntil = new Array(N_HUES).fill(-1);
  for (const message of chat.messages) {
    const { thread } = message;
    if (thread?.opening !== message) continue;
    const lone = thread.messages.length === 1;
    if (lone && message.system) {
      message.thread = null;
      continue;
    }
    threads.push(thread);
    thread.nSpeakers = new Set(thread.messages.map((each) => each.speaker)).size;
    if (lone) continue;
    // The colour that has been free the longest keeps overlapping threads apart.
    const hue = busyUntil.indexOf(Math.min(...busyUntil));
    busyUntil[hue] = thread.messages.at(-1).index;
    thread.hue = `hue-${hue}`;
  }
  return threads;
}

function newThread(opening) {
  return { opening, messages: [], questions: [], nSpeakers: 0, hue: "" };
}

function join(message, thread) {
  thread.messages.push(message);
  message.thread = thread;
  return thread;
}
