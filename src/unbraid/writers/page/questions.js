// The questions: what the model found, and what the reader's corrections make of that.

function loadQuestions(channels) {
  const groups = new Map();
  return [...readRows("questions")].flatMap(([place, id, status, answerId, wait, key]) => {
    const { ids } = channels.get(place);
    const group = key === null ? null : ensure(groups, key, () => ({ key: String(key), opening: ids.get(id) }));
    return ids.has(id) ? { opening: ids.get(id), status, answer: ids.get(answerId), wait, group } : [];
  }).sort((a, b) => a.opening.index - b.opening.index);
}

/** Give each message and thread its questions, and return them all. A question's message is its `opening`. */
function findQuestions({ found, corrections }) {
  const replies = Map.groupBy(corrections.filter(({ message }) => message.correction?.parent), ({ parent }) => parent);
  for (const { opening } of found) opening.question = null;
  return found.filter(({ opening }) => opening.thread && opening.mark?.mark !== "no question").map((each) => {
    const { opening } = each;
    const question = { ...each, ...changedAnswer(each, replies.get(opening) ?? []), thread: opening.thread };
    if (opening.mark && question.status === "unanswered") question.status = "self-resolved";
    opening.question = question;
    opening.thread.questions.push(question);
    return question;
  });
}

/** Return the new outcome of a question, if corrections in this page took its answer or brought one. */
function changedAnswer({ opening, answer }, corrections) {
  const lost = answer && answer.label === opening.label && answer.thread !== opening.thread;
  if (answer && !lost) return {};
  const isHelp = ({ speaker, bot, label }) => speaker !== opening.speaker && !bot && label !== opening.label;
  const brought = corrections.map(({ message }) => message).find(isHelp);
  if (!brought) return lost ? { status: "unanswered", answer: undefined, wait: null } : {};
  const wait = secondsOf(brought) - secondsOf(opening);
  return { status: "answered", answer: brought, wait: wait >= 0 ? wait : null };
}

const isOpen = ({ status }) => status === "unanswered";
const helperOf = ({ status, answer }) => (status === "answered" ? answer?.speaker : undefined);

/** Return the seconds from a question to the end of the chat's last day, or NaN. */
const ageOf = ({ opening }) => Date.parse(chat.end) / 1000 + DAY - secondsOf(opening);
