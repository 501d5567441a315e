// The keyboard. One table serves the key handler and the help dialog.

const KEY_NAMES = { ArrowDown: "↓", ArrowUp: "↑", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" };

const focusedList = () => (document.activeElement === threadList.box ? threadList : timeline);

const KEYS = [
  [["j"], "Next message", () => focusedList().move(1)],
  [["k"], "Previous message", () => focusedList().move(-1)],
  [["ArrowDown", "ArrowUp"], "The same, scrolling through a long one", (key) => focusedList().read(key === "ArrowUp" ? -1 : 1)],
  [["PageDown", "PageUp"], "A screen at a time", (key) => focusedList().turnPage(key === "PageUp" ? -1 : 1)],
  [["Home"], "First message", () => focusedList().select(0)],
  [["End"], "Last message", () => focusedList().select(Infinity, { atEnd: true })],
  [["p", "ArrowLeft"], "The message that this one answers", () => visit(timeline.current?.link.parent)],
  [["n", "ArrowRight"], "Next message of this thread", () => visit(nextInThread(timeline.current))],
  [["a"], "The answer to this question", () => visit(timeline.current?.question?.answer)],
  [["Enter"], "Show this thread alone, or go back", toggleThread],
  [["Escape"], "Go back, then clear the filters", goBack],
  [["/"], "Search", startSearch],
  [["s"], "Only this speaker", () => toggleFilter("speaker")],
  [["c"], "Only this channel", () => toggleFilter("channel")],
  [["u"], "Only unanswered questions", toggleUnanswered],
  [["d"], "Go to a date", () => byId("date").focus()],
  [["o"], "The overview, or the messages", () => byId(state.view === "overview" ? "to-messages" : "to-overview").click()],
  [["r"], "Choose what this message replies to", () => startPicking(timeline.current)],
  [["x"], "Start a new thread at this message", () => splitAt(timeline.current)],
  [["m"], "Mark this question as resolved", () => markQuestion(timeline.current, "resolved")],
  [["q"], "Mark it as no question", () => markQuestion(timeline.current, "no question")],
  [["z"], "Undo this message's correction", () => undoLatest(timeline.current)],
  [["l"], "List the corrections", () => byId("corrections").showModal()],
  [["t"], "Light or dark", switchTheme],
  [["?"], "These keys", () => byId("help").showModal()],
];

function nextInThread(message) {
  const messages = message?.thread?.messages;
  return messages?.[messages.indexOf(message) + 1];
}

/** Select a message, by way of its thread if the filters hide it. */
function visit(message) {
  if (!message) return;
  if (message.shownAt < 0 && message.thread) openThread(message.thread, message);
  else if (message.shownAt >= 0) timeline.select(message.shownAt);
}

function startSearch() {
  byId("search").focus();
  byId("search").select();
}

function toggleThread() {
  if (focusedList() === threadList) openCard(threadList.current);
  else if (picking) pick(timeline.current);
  else if (state.thread) goBack();
  else openThread(timeline.current?.thread, timeline.current);
}

function toggleFilter(name) {
  filter({ [name]: state[name] ? null : timeline.current?.[name] ?? null, message: timeline.current });
}

/** Return whether the focused control has its own use for this key. */
function takenByControl({ target, key }) {
  if (target.matches("input, select")) return key !== "Escape";
  // The overview is an ordinary document, which the browser scrolls.
  if (state.view === "overview") return !["Escape", "/", "u", "o", "t", "?"].includes(key);
  return target.matches("button, a") && key === "Enter";
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog[open]")) return;
  if (event.target === byId("search") && ["Enter", "ArrowDown"].includes(event.key)) {
    event.preventDefault();
    focusView(false);
    focusedList().select(0);
    return;
  }
  const leaves = event.key === "Escape" || (event.key === "Enter" && event.target === byId("date"));
  if (leaves && event.target.matches("select, [type=date]")) {
    event.preventDefault();
    focusView(false);
    return;
  }
  const binding = KEYS.find(([keys]) => keys.includes(event.key));
  if (!binding || takenByControl(event)) return;
  event.preventDefault();
  const [, , act] = binding;
  act(event.key);
});

for (const [keys, meaning] of KEYS) {
  const caps = keys.map((key) => element("kbd", "", KEY_NAMES[key] ?? key));
  byId("keys").append(element("dt", "", ...caps), element("dd", "", meaning));
}
byId("show-help").addEventListener("click", () => byId("help").showModal());
byId("close-help").addEventListener("click", () => byId("help").close());
