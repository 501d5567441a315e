// Which messages, threads and questions the filters let through, and in what order.

// With any of these, the lists hold questions. The overview's figures set them.
const NO_QUESTION_FILTERS = { status: "", wait: null, helper: null, asker: null, group: null };
const NO_FILTERS = { q: "", channel: null, speaker: null, from: "", to: "", ...NO_QUESTION_FILTERS };

// A card in the list beside the messages is a thread or a question. Both have an `opening`.
const threadOf = (card) => card?.thread ?? card;
const questionsOf = (card) => card.questions ?? [card];
const lastOf = (card) => threadOf(card).messages.at(-1);

/** For each order of the cards: its label, and a card's rank, where the highest comes first. */
const SORTS = new Map([
  ["", ["In order", null]],
  ["newest", ["Newest", ({ opening }) => secondsOf(opening) || opening.index]],
  ["length", ["Longest", (card) => threadOf(card).messages.length]],
  ["activity", ["Last active", (card) => secondsOf(lastOf(card)) || lastOf(card).index]],
  // Open questions by their age, and then the others by how long they waited.
  ["unanswered", ["Longest unanswered", (card) => {
    const open = questionsOf(card).find(isOpen);
    return open ? 1e12 + (ageOf(open) || 0) : questionsOf(card)[0]?.wait ?? -1;
  }]],
]);

const inPeriod = ({ day }, { from, to }) => (!from || day >= from) && (!to || (day && day <= to));
const hasTerms = (message, terms) => terms.every((term) => searchable(message).includes(term));

function isWantedMessage(message, filters, terms) {
  const { channel, speaker } = filters;
  return (!channel || message.channel === channel)
    && (!speaker || message.speaker === speaker)
    && inPeriod(message, filters)
    && hasTerms(message, terms);
}

function wantedQuestions(chat, filters) {
  const { status, wait, helper, asker, group } = filters;
  const terms = searchTerms(filters.q);
  return chat.questions.filter((question) => (
    (!status || status === "asked" || status === question.status)
    && (!wait || waitBand(question) === wait)
    && (!helper || helperOf(question) === helper)
    && (!asker || question.opening.speaker === asker)
    && (!group || question.group === group)
    && isWantedMessage(question.opening, filters, terms)
  ));
}

function applyFilters(chat, filters) {
  const terms = searchTerms(filters.q);
  if (Object.keys(NO_QUESTION_FILTERS).some((name) => filters[name])) {
    const questions = wantedQuestions(chat, filters);
    return { terms, noun: "question", messages: questions.map(({ opening }) => opening), cards: sorted(questions, filters.sort) };
  }
  const messages = (filters.channel ?? chat).messages.filter((message) => isWantedMessage(message, filters, terms));
  const reached = new Uint8Array(chat.messages.length);
  for (const { thread } of messages) if (thread) reached[thread.opening.index] = 1;
  const threads = chat.threads.filter((thread) => reached[thread.opening.index]);
  return { terms, noun: "thread", messages, cards: sorted(threads, filters.sort) };
}

function sorted(cards, sort) {
  const [, rank] = SORTS.get(sort);
  if (!rank) return cards;
  return cards.map((card) => [rank(card), card]).sort((a, b) => b[0] - a[0]).map(([, card]) => card);
}
