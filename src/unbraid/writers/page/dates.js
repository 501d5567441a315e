// The date fields, and going to a day.

const MAX_DAY_CHANNELS = 30;
const DIGITS_IN_DATE = 8;

/** Show the day and the channel of the first message on the screen. */
function showDate() {
  const message = timeline.items[timeline.topmost];
  if (document.activeElement !== byId("date")) byId("date").value = message?.day ?? "";
  byId("here").textContent = message && chat.channels.length > 1 ? nameOf(message.channel) : "";
}

/** Show a day: in the channel that is on the screen if that has it, and else in the busiest that does. */
function goToDay(day) {
  const onDay = (messages) => messages.filter((message) => message.day === day);
  const here = timeline.items[timeline.topmost]?.channel;
  if (state.thread && !onDay(timeline.items).length) go({ thread: null });
  const shown = onDay(timeline.items);
  const [busiest] = tally(shown.map(({ channel }) => channel))[0] ?? [];
  const first = shown.find(({ channel }) => channel === here) ?? shown.find(({ channel }) => channel === busiest);
  const wanted = picking ? shown : onDay(applyFilters(chat, { ...state, channel: null }).messages);
  const offered = wanted.length || picking ? wanted : onDay(chat.messages);
  const item = first ?? (offered.length ? undefined : nearestTo(day));
  const note = [
    first && `${shortDate(day)}:`,
    offered.length && `The filters hide ${shortDate(day)}. It is in:`,
    `No messages on ${shortDate(day)}.${item ? ` The nearest day is ${shortDate(item.day)}.` : ""}`,
  ].find(Boolean);
  const choices = tally(offered.map(({ channel }) => channel)).map(([channel, count]) => {
    const choice = button(`${nameOf(channel, 30)} · ${number(count)}`, () => {
      if (!shown.some((each) => each.channel === channel)) filter(wanted.length ? { channel } : NO_FILTERS);
      scrollToMessage(offered.find((each) => each.channel === channel));
      goToDay(day);
    });
    return Object.assign(choice, { ariaPressed: channel === first?.channel });
  });
  const more = choices.length > MAX_DAY_CHANNELS && `and ${number(choices.length - MAX_DAY_CHANNELS)} more`;
  byId("day-channels").replaceChildren(element("span", "", note), ...choices.slice(0, MAX_DAY_CHANNELS), more || "");
  byId("day").hidden = Boolean(first) && chat.channels.length < 2;
  if (item) scrollToMessage(item);
}

/** Return the first message of the day that is nearest to this one. */
function nearestTo(day) {
  const distance = (message) => Math.abs(Date.parse(message.day) - Date.parse(day));
  const dated = timeline.items.filter((message) => message.day);
  return dated.reduce((best, each) => (distance(each) < distance(best) ? each : best), dated[0]);
}

function scrollToMessage(item) {
  timeline.show(timeline.items, { item, offset: 0, chosen: item });
  showDate();
}

/**
 * Act on a date once it is whole: picked, typed to its last digit, or confirmed with Enter.
 * The field itself reports each key, and so the 1st on the way to the 15th, or the year 0202.
 */
function onWholeDate(field, act, { alsoOnLeaving = false } = {}) {
  let [digits, isKeyDown, isPending] = [0, false, false];
  const finish = () => {
    [digits, isPending] = [0, false];
    if (!field.value.startsWith("0") && !field.validity.badInput) act(field.value);
  };
  field.addEventListener("keydown", ({ key }) => {
    isKeyDown = /^(\d|Arrow.*|Backspace|Delete|Page.*|Home|End)$/.test(key);
    if (/^\d$/.test(key)) digits++;
    if (key === "Escape") isPending = false;
    if (key === "Enter") finish();
  });
  field.addEventListener("keyup", () => {
    isKeyDown = false;
    if (digits >= DIGITS_IN_DATE) finish();
  });
  field.addEventListener("change", () => {
    if (isKeyDown) isPending = true;
    else finish();
  });
  field.addEventListener("blur", () => {
    if (isPending && alsoOnLeaving) finish();
    [digits, isKeyDown, isPending] = [0, false, false];
  });
}

for (const name of ["from", "to"]) {
  onWholeDate(byId(name), (day) => day === state[name] || filter({ [name]: day }), { alsoOnLeaving: true });
  byId(name).addEventListener("blur", ({ target }) => { target.value = state[name]; });
}
onWholeDate(byId("date"), (day) => day && goToDay(day));
byId("date").addEventListener("blur", showDate);
byId("close-day").addEventListener("click", () => { byId("day").hidden = true; });
