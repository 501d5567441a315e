// The page's state, and the controls that change it.

const MAX_OPTIONS = 2000;

const chat = loadChat();
const filters = { ...NO_FILTERS };
const manyChannels = chat.channels.length > 1;
const arcs = shape("svg", { class: "arcs", "aria-hidden": true });
let view = { terms: [], messages: [], threads: [] };
let isolated = null; // A thread that is shown alone and whole, whatever the filters are.
let hovered = null;

const timeline = new VirtualList(byId("timeline"), {
  rowHeight: 32,
  render: (message, previous) => messageRow(message, previous, { terms: view.terms, manyChannels }),
  onRows() {
    drawArcs(arcs, timeline);
    light(hovered);
    byId("details").textContent = timeline.current
      ? describe(timeline.current)
      : `Click a message to see ${chat.threads.length ? "its thread alone" : "its details"}. Press ? for the keys.`;
  },
});
timeline.body.append(arcs);
const threadList = new VirtualList(byId("threads"), { rowHeight: 96, render: threadCard });

const menus = {
  channel: menu("channel", chat.channels, "All channels"),
  speaker: menu("speaker", chat.speakers, "All speakers"),
};

/** Fill a menu with the most active of `choices`, and return a function that shows a choice. */
function menu(name, choices, everything) {
  const select = byId(name);
  const option = (choice) => new Option(excerpt(choice.name, 60) || "(no name)");
  const listed = choices.toSorted((a, b) => b.size - a.size).slice(0, MAX_OPTIONS);
  listed.sort((a, b) => a.name.localeCompare(b.name));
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

function filter(changes) {
  Object.assign(filters, changes);
  if (byId("search").value !== filters.query) byId("search").value = filters.query;
  byId("unanswered").setAttribute("aria-pressed", filters.unanswered);
  menus.channel(filters.channel);
  menus.speaker(filters.speaker);
  view = applyFilters(chat, filters);
  byId("n-threads").textContent = number(view.threads.length);
  threadList.show(view.threads);
  isolate(null);
}

/** Show one thread alone, or with null the filtered chat. `chosen` stays where it is if it can. */
function isolate(thread, chosen = timeline.current) {
  const offset = chosen && timeline.offsetOf(chosen.shownAt);
  const messages = (thread ?? view).messages;
  isolated = thread;
  hovered = null;
  for (const message of timeline.items) message.shownAt = -1;
  messages.forEach((message, index) => { message.shownAt = index; });
  byId("empty").hidden = messages.length > 0;
  timeline.show(messages, chosen, offset);
  if (view.threads.includes(thread)) threadList.select(view.threads.indexOf(thread));
  else threadList.deselect();

  const filtered = Object.keys(filters).some((name) => filters[name] !== NO_FILTERS[name]);
  const total = plural(chat.messages.length, "message");
  byId("timeline-title").textContent = thread ? "One thread" : "Timeline";
  byId("status").textContent = thread || filtered ? `${number(messages.length)} of ${total}` : total;
  byId("back").hidden = !thread && !filtered;
  byId("back").textContent = thread && filtered ? "Back to the results" : "Show all";
}

/** Leave the isolated thread, or else clear the filters. */
function goBack() {
  if (isolated) isolate(null);
  else filter(NO_FILTERS);
  timeline.box.focus();
}

function openThread(thread) {
  if (thread) isolate(thread, thread.messages[0]);
}

/** Pick out one thread in the timeline, its arcs and the list of threads. */
function light(thread) {
  hovered = thread;
  const mark = (node, its) => node.classList.toggle("lit", Boolean(thread) && its === thread);
  timeline.rows.forEach((row, at) => mark(row, timeline.items[timeline.start + at].thread));
  threadList.rows.forEach((row, at) => mark(row, threadList.items[threadList.start + at]));
  for (const arc of arcs.children) mark(arc, arc.thread);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
}

function toggleUnanswered() {
  filter({ unanswered: !filters.unanswered });
}

timeline.box.addEventListener("click", (event) => {
  const index = timeline.indexFor(event);
  // A drag that selects text ends in a click too.
  if (index < 0 || !getSelection().isCollapsed) return;
  const message = timeline.items[index];
  if (message.thread && !isolated) isolate(message.thread, message);
  else timeline.select(index);
});
threadList.box.addEventListener("click", (event) => {
  const thread = threadList.items[threadList.indexFor(event)];
  if (thread === isolated) isolate(null);
  else openThread(thread);
});
for (const [list, threadOf] of [[timeline, (item) => item?.thread], [threadList, (item) => item]]) {
  list.box.addEventListener("pointermove", (event) => {
    const thread = threadOf(list.items[list.indexFor(event)]) ?? null;
    if (event.pointerType === "mouse" && !isolated && thread !== hovered) light(thread);
  });
  list.box.addEventListener("pointerleave", () => light(null));
}
byId("search").addEventListener("input", (event) => filter({ query: event.target.value }));
byId("unanswered").addEventListener("click", toggleUnanswered);
byId("back").addEventListener("click", goBack);
byId("theme").addEventListener("click", switchTheme);

function introduce() {
  const { channels, messages, speakers, threads } = chat;
  const title = channels.length === 1 ? excerpt(channels[0].name, 100) : plural(channels.length, "channel");
  document.title = `${title} · unbraid`;
  byId("title").textContent = title;
  byId("totals").textContent = [
    plural(messages.length, "message"),
    threads.length && plural(threads.length, "thread"),
    plural(speakers.length, "speaker"),
  ].filter(Boolean).join(" · ");
  byId("n-unanswered").textContent = number(threads.filter((thread) => thread.unanswered).length);
  byId("unanswered").hidden = !threads.length;
  byId("channel").hidden = !manyChannels;
  document.body.classList.toggle("unthreaded", !threads.length);
  const longest = speakers.reduce((length, { name }) => Math.max(length, name.length), 0);
  timeline.box.style.setProperty("--names", `${clamp(longest, 4, 14) + 2}ch`);
}

introduce();
filter({});
timeline.box.focus({ focusVisible: false });
