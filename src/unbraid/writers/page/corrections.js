// What a reader can do to correct the links and the questions, and the list of what they did.

let picking = null; // While a parent is being chosen: the message, and the state and place to return to.

const canCorrect = (message) => Boolean(message) && message.id !== null && !message.system;
const canSplit = (message) => canCorrect(message) && Boolean(message.link.follows ?? message.link.parent);
const canAnswer = (message, parent) => (
  canCorrect(parent) && parent.channel === message.channel && parent.position < message.position
);

/** Make the threads and the questions from all the corrections that are known, another tab's too. */
function applyCorrections() {
  chat.corrections = recallCorrections();
  placeMessages(chat);
  chat.threads = findThreads(chat);
  chat.questions = findQuestions(chat);
  chat.answers = new Set(chat.questions.map(({ answer }) => answer));
  showTotals();
  listCorrections();
}

/** Store a correction in the place of the message's earlier one of that kind. */
function correct(change) {
  applyCorrections();
  const { kind, message, parent, undone } = change;
  const earlier = chat.corrections.find((each) => each.kind === kind && each.message === message);
  // It must count as later than the one that it replaces, whatever clock that was made by.
  const made = new Date(Math.max(Date.now(), Date.parse(earlier?.made) + 1 || 0));
  const correction = { ...change, made: made.toISOString(), saved: earlier?.saved, followers: [], joins: [] };
  const changed = [correction];
  if (kind === "link") {
    const left = message.link.follows;
    message.link = undone ? message.uncorrected : chosenLink(parent);
    message.correction = undone ? null : correction;
    findThreads(chat);
    for (const thread of new Set([left?.thread, message.thread])) changed.push(...(thread ? noteMembers(thread) : []));
  }
  const taken = [...new Set(changed)].map(remember);
  if (earlier) forget(earlier);
  applyCorrections();
  if (!taken.every(Boolean)) say("The browser will not remember this. Save the corrections before you leave.");
}

function relink(message, parent) {
  correct({ kind: "link", message, parent });
  showCorrected(message);
}

function showCorrected(message) {
  go({ view: "", thread: message.thread, message }, { afresh: true });
  timeline.box.focus();
}

function splitAt(message) {
  if (!picking && canSplit(message)) relink(message, undefined);
}

function markQuestion(message, mark) {
  if (picking || !canCorrect(message) || !message.question) return;
  if (mark === "resolved" && !isOpen(message.question)) return;
  const place = currentPlace();
  correct({ kind: "mark", message, mark });
  // Where it leaves a list of questions, the next one takes its place.
  showAgain({ ...place, nearest: true });
  timeline.box.focus();
}

/** Take back the later of a message's corrections. */
function undoLatest(message) {
  const own = picking ? [] : [message?.correction, message?.mark].filter(Boolean);
  const [latest] = own.sort((a, b) => b.made.localeCompare(a.made));
  if (!latest) return;
  undo(latest);
  if (latest.kind === "link") showCorrected(message);
}

function undo({ kind, message }) {
  const place = currentPlace();
  correct({ kind, message, undone: true });
  showAgain(place);
}

/** Show what was shown, with the threads as they now are. */
function showAgain(place) {
  show({ ...state, thread: state.thread && (timeline.current ?? state.thread.opening).thread }, place);
}

/** Show the messages that can be the parent of `message`, and let the next choice be it. */
function startPicking(message) {
  if (picking || !canCorrect(message)) return;
  updateAddress();
  picking = { message, state, place: rememberPlace() };
  const end = { item: message.index, chosen: message.index };
  show({ ...START, sort: state.sort, channel: message.channel }, { timeline: end });
  timeline.box.focus();
}

function stopPicking() {
  const { state: before, place } = picking;
  picking = null;
  show({ ...before, thread: before.thread?.opening.thread ?? null }, place);
  timeline.box.focus();
}

function pick(parent) {
  const { message } = picking;
  if (!canAnswer(message, parent)) return say("Choose an earlier message, or press Esc.");
  stopPicking();
  return relink(message, parent);
}

function listCorrections() {
  const listed = chat.corrections.filter(({ undone }) => !undone).sort((a, b) => b.made.localeCompare(a.made));
  const quoted = (message) => element("bdi", "", `${nameOf(message)}: ${excerpt(gist(message), 80)}`);
  const rows = listed.map((correction) => {
    const { message, parent, mark, refusal } = correction;
    const what = [
      refusal && [`Not applied: ${refusal}`],
      mark && [`Marked as ${mark}`],
      parent && ["Replies to ", quoted(parent)],
      ["Starts a thread"],
    ].find(Boolean);
    const link = element("a", "", quoted(message), element("small", "", ...what));
    link.href = addressOf({ ...START, thread: message.thread, message });
    link.addEventListener("click", () => byId("corrections").close());
    return element("li", "", link, button("Undo", () => {
      undo(correction);
      byId("close-corrections").focus();
    }));
  });
  fill("correction-list", rows);
  const count = listed.filter(isStanding).length;
  byId("save").hidden = !chat.corrections.some(isWorthSaving);
  byId("save").replaceChildren("Save", element("span", "", ` ${count ? plural(count, "correction") : "corrections"}`));
  byId("show-corrections").hidden = !listed.length;
}

addEventListener("storage", ({ key }) => {
  if (key && !key.includes(MEMORY)) return;
  const place = currentPlace();
  applyCorrections();
  showAgain(place);
});
