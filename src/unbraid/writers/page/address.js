// The part of the address after `#`, which says what the page shows.

/**
 * `view` is "overview", "threads" (where a narrow screen shows their list) or "" for the messages.
 * `thread` is shown alone and whole, whatever the filters are. `message` is the selected one.
 */
const START = { view: "", ...NO_FILTERS, sort: "", thread: null, message: null };
const STATUSES = ["asked", "answered", "self-resolved", "unanswered"];
const NAMED_THINGS = {
  in: "channel", channel: "channel", thread: "thread", message: "message", speaker: "speaker", helper: "speaker", asker: "speaker", group: "group",
};

function addressOf(state) {
  const { thread, message, ...others } = state;
  const fields = { ...others, in: (thread?.opening ?? message)?.channel, thread: thread?.opening, message };
  const given = Object.entries(fields).filter(([, value]) => value);
  return `#${new URLSearchParams(given.map(([name, value]) => [name, value.key ?? value]))}`;
}

/** Return the state that an address names, and what it names that this chat does not have. */
function stateAt(address, chat) {
  const fields = new URLSearchParams(address.slice(1));
  const named = (name, choices) => choices.find((each) => (each.key ?? each) === fields.get(name));
  const day = (name) => (/^\d{4}-\d\d-\d\d$/.test(fields.get(name)) && Date.parse(fields.get(name)) ? fields.get(name) : "");
  const home = named("in", chat.channels);
  const channel = named("channel", chat.channels) ?? null;
  const within = fields.has("in") ? [home] : [channel, ...chat.channels];
  const message = (name) => within.map((each) => each?.ids.get(fields.get(name))).find(Boolean) ?? null;
  const found = {
    view: named("view", ["overview", "threads"]) ?? "",
    q: fields.get("q") ?? "",
    channel,
    speaker: named("speaker", chat.speakers) ?? null,
    from: day("from"),
    to: day("to"),
    status: named("status", STATUSES) ?? "",
    wait: named("wait", WAITS) ?? null,
    helper: named("helper", chat.speakers) ?? null,
    asker: named("asker", chat.speakers) ?? null,
    group: named("group", chat.found.map(({ group }) => group).filter(Boolean)) ?? null,
    sort: named("sort", [...SORTS.keys()]) ?? "",
    thread: message("thread")?.thread ?? null,
    message: message("message"),
  };
  const missing = Object.entries(NAMED_THINGS).filter(([name]) => fields.get(name) && !{ ...found, in: home }[name]);
  return [found, missing.map(([name, noun]) => `${noun} “${excerpt(fields.get(name), 40)}”`)];
}
