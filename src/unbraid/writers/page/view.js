// Which messages and threads the filters let through.

const NO_FILTERS = { query: "", channel: null, speaker: null, unanswered: false };

/** Return a pattern for each word of the query, or for each phrase in double quotes. */
function searchTerms(query) {
  return [...query.matchAll(/"([^"]+)"|\S+/g)].map(([word, phrase]) => (
    new RegExp((phrase ?? word).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "iu")
  ));
}

function applyFilters(chat, { query, channel, speaker, unanswered }) {
  const terms = searchTerms(query);
  const messages = (channel ?? chat).messages.filter((message) => (
    (!speaker || message.speaker === speaker)
    && (!unanswered || message.thread?.unanswered)
    && terms.every((term) => term.test(message.text) || term.test(message.name))
  ));
  const threads = new Set(messages.map((message) => message.thread));
  return { terms, messages, threads: chat.threads.filter((thread) => threads.has(thread)) };
}
