// The controls around the lists: what they show of the state, and what they do to it.

const MAX_OPTIONS = 2000;
const SAYING_LASTS = 6000;
const HINT = "Click a message to see its thread alone. Press ? for the keys.";

let sayingTimer;
const menus = {
  channel: menu("channel", chat.channels, "All channels"),
  speaker: menu("speaker", chat.speakers, "All speakers"),
};

/** Fill a menu with the most active of `choices`, and return a function that shows a choice. */
function menu(name, choices, everything) {
  const select = byId(name);
  const option = (choice) => new Option(nameOf(choice) || "(no name)");
  const listed = choices.toSorted((a, b) => b.size - a.size).slice(0, MAX_OPTIONS);
  listed.sort((a, b) => nameOf(a).localeCompare(nameOf(b)));
  select.append(new Option(everything), ...listed.map(option));
  select.addEventListener("change", () => filter({ [name]: listed[select.selectedIndex - 1] ?? null }));
  return (choice) => {
    if (choice && !listed.includes(choice)) {
      listed.push(choice);
      select.append(option(choice));
    }
    select.selectedIndex = listed.indexOf(choice) + 1;
  };
}

function showTotals() {
  const { channels, messages, speakers, threads } = chat;
  const title = channels.length === 1 ? nameOf(channels[0], 100) : plural(channels.length, "channel");
  document.title = `${title} · unbraid`;
  byId("title").textContent = title;
  byId("totals").textContent = [
    plural(messages.length, "message"),
    threads.length && plural(threads.length, "thread"),
    plural(speakers.length, "speaker"),
  ].filter(Boolean).join(" · ");
  byId("unanswered").hidden = !threads.length;
  byId("channel").hidden = channels.length < 2;
  document.body.classList.toggle("unthreaded", !threads.length);
  document.body.classList.toggle("undated", !chat.end);
  const longest = speakers.reduce((length, speaker) => Math.max(length, nameOf(speaker).length), 0);
  document.body.style.setProperty("--names", `${clamp(longest, 4, 14) + 2}ch`);
}

/** Bring the controls in line with the state, where the timeline is about to show `messages`. */
function showControls(messages) {
  const { thread, channel, status, wait, helper, asker, group, from, to } = state;
  for (const [id, value] of Object.entries({ search: state.q, from, to, sort: state.sort })) {
    if (byId(id).value !== value) byId(id).value = value;
  }
  menus.channel(channel);
  menus.speaker(state.speaker);
  for (const tab of byId("tabs").children) tab.ariaPressed = tab.value === state.view;
  const open = wantedQuestions(chat, { ...state, ...NO_QUESTION_FILTERS, status: "unanswered" });
  byId("n-unanswered").textContent = number(open.length);
  byId("unanswered").ariaPressed = status === "unanswered";
  const chosen = [
    status !== "unanswered" && (status === "asked" ? "questions" : status),
    wait && `first response: ${wait.label.toLowerCase()}`,
    asker && `asked by ${nameOf(asker, 24)}`,
    helper && `answered by ${nameOf(helper, 24)}`,
    group && `like “${excerpt(gist(group.opening), 30)}”`,
  ].filter(Boolean).join(", ");
  byId("chosen").hidden = !chosen;
  byId("chosen").textContent = `${chosen} ✕`;

  const filtered = Object.keys(NO_FILTERS).some((name) => state[name]);
  const total = plural(chat.messages.length, "message");
  byId("more").classList.toggle("active", Object.keys(NO_FILTERS).some((name) => name !== "q" && state[name]));
  byId("n-threads").textContent = number(view.cards.length);
  byId("threads-title").textContent = view.noun === "thread" ? "Threads" : "Questions";
  byId("empty").hidden = messages.length > 0;
  byId("timeline-title").textContent = picking ? "Choose the parent" : thread ? "One thread" : "Timeline";
  byId("status").textContent = thread || filtered ? `${number(messages.length)} of ${total}` : total;
  byId("back").hidden = Boolean(picking) || (!thread && !filtered);
  document.body.classList.toggle("picking", Boolean(picking));
  byId("back").textContent = thread ? "← Back" : "Show all";
  byId("copy").hidden = !thread;
}

/** Show what is known of the selected message, and what can be done with it. */
function showDetails() {
  const message = picking?.message ?? timeline.current;
  const correctable = !picking && canCorrect(message);
  const asking = picking && `Choose the message that this replies to. ${nameOf(message)}: ${excerpt(gist(message), 80)}`;
  const details = asking || (message ? describe(message) : HINT);
  if (byId("details").textContent !== details) byId("details").textContent = details;
  document.body.classList.toggle("unselected", !message);
  byId("cancel").hidden = !picking;
  byId("relink").hidden = !correctable;
  byId("split").hidden = !correctable || !canSplit(message);
  byId("resolve").hidden = !correctable || !message.question || !isOpen(message.question);
  byId("dismiss").hidden = !correctable || !message.question;
  byId("undo").hidden = !correctable || !(message.correction || message.mark);
  byId("to-answer").hidden = Boolean(picking) || !message?.question?.answer || message.question.answer.thread === message.thread;
  byId("original").hidden = Boolean(picking) || !message?.permalink;
  if (message?.permalink) byId("original").href = message.permalink;
}

/** Tell the reader something, for a moment, or until they click it away or go elsewhere. */
function say(sentence, { lasting = false } = {}) {
  clearTimeout(sayingTimer);
  byId("saying").textContent = sentence;
  if (sentence && !lasting) sayingTimer = setTimeout(() => say(""), SAYING_LASTS);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
  remembered("theme", dataset.theme);
}

function toggleUnanswered() {
  const status = state.status === "unanswered" ? "" : "unanswered";
  filter({ ...NO_QUESTION_FILTERS, status, view: state.view && "threads" });
}

/** Act on a click, but not on the second of a double click, which lands on what the first opened. */
function onClick(id, act) {
  byId(id).addEventListener("click", (event) => event.detail > 1 || act(event));
}

onClick("timeline", (event) => {
  const index = timeline.indexFor(event);
  // A drag that selects text ends in a click too.
  if (index < 0 || !getSelection().isCollapsed || event.target.closest("a")) return;
  const message = timeline.items[index];
  if (picking) return pick(message);
  timeline.mark(index);
  if (!state.thread) openThread(message.thread, message);
});
onClick("threads", (event) => {
  const index = threadList.indexFor(event);
  if (index < 0) return;
  threadList.box.focus({ preventScroll: true });
  threadList.mark(index);
  openCard(threadList.current);
});
for (const [list, itsThread] of [[timeline, (message) => message?.thread], [threadList, threadOf]]) {
  list.box.addEventListener("pointermove", (event) => {
    const thread = itsThread(list.items[list.indexFor(event)]) ?? null;
    if (event.pointerType === "mouse" && !state.thread && thread !== hovered) light(thread);
  });
  list.box.addEventListener("pointerleave", () => light(null));
}
onClick("tabs", ({ target }) => {
  if (target.matches("button")) go({ view: target.value, ...(target.value === "overview" && { ...NO_QUESTION_FILTERS, thread: null }) });
});
onClick("unanswered", toggleUnanswered);
onClick("chosen", () => filter(NO_QUESTION_FILTERS));
onClick("more", ({ target }) => { target.ariaExpanded = target.ariaExpanded !== "true"; });
onClick("back", goBack);
onClick("copy", copyShown);
onClick("relink", () => startPicking(timeline.current));
onClick("cancel", stopPicking);
onClick("split", () => splitAt(timeline.current));
onClick("resolve", () => markQuestion(timeline.current, "resolved"));
onClick("dismiss", () => markQuestion(timeline.current, "no question"));
onClick("undo", () => undoLatest(timeline.current));
onClick("to-answer", () => visit(timeline.current.question.answer));
onClick("saying", () => say(""));
onClick("show-corrections", () => byId("corrections").showModal());
onClick("close-corrections", () => byId("corrections").close());
onClick("save", saveCorrections);
byId("theme").addEventListener("click", switchTheme);

// A search is one step of the history, however many letters it took to type.
byId("search").addEventListener("input", ({ target }) => {
  filter({ q: target.value }, { replace: Boolean(state.q && target.value && !state.thread) });
});
byId("sort").append(...[...SORTS].map(([key, [label]]) => new Option(label, key)));
byId("sort").addEventListener("change", ({ target }) => reorder(target.value));
