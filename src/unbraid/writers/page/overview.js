// The overview: figures on what the filters let through. Each is a link to its threads.

const N_LISTED = 8;
const ALL_OPEN = { status: "unanswered", sort: "unanswered" };

function drawOverview() {
  const questions = wantedQuestions(chat, state);
  const { threads, asked, answered, resolved, open, wait } = figures(view.cards, questions);
  const tile = ([figure, changes], label, kind = "") => linkTo(changes, `tile ${kind}`, element("b", "", figure), label);
  const marked = questions.some(({ opening }) => opening.mark);
  byId("tiles").replaceChildren(
    tile(threads, nounFor(view.cards.length, "thread")),
    tile(asked, nounFor(questions.length, "question")),
    tile(answered, "answered", "answered"),
    tile(resolved, marked ? "solved by the asker, or marked" : "solved by the asker"),
    tile(open, "unanswered", "unanswered"),
    tile(wait, "median first response"),
  );
  drawActivity(view.messages);
  drawChannels();
  fill("waits", questions.some(waitBand) ? waitRows(questions) : []);
  fill("helpers", helperRows(questions.filter(helperOf)));
  fill("repeated", repeatedRows(questions));
  const unanswered = sorted(questions.filter(isOpen), "unanswered");
  fill("open", unanswered.slice(0, N_LISTED).map(openRow));
  const all = unanswered.length ? linkTo(ALL_OPEN, "", `See ${plural(unanswered.length, "open question")} by age`) : "";
  byId("all-open").replaceChildren(all);
}

/** Return each figure as its text, and the filters that lead to what it counts. */
function figures(threads, questions) {
  const count = (status) => questions.filter((question) => question.status === status).length;
  const share = (status) => [questions.length ? percent(count(status) / questions.length) : "–", { status }];
  const waits = questions.map(({ wait }) => wait).filter((wait) => wait !== null).sort((a, b) => a - b);
  const median = (waits[(waits.length - 1) >> 1] + waits[waits.length >> 1]) / 2;
  return {
    threads: [number(threads.length), {}],
    asked: [number(questions.length), { status: "asked" }],
    answered: share("answered"),
    resolved: share("self-resolved"),
    open: [number(count("unanswered")), ALL_OPEN],
    wait: [waits.length ? duration(median) : "–", { status: "asked", sort: "unanswered" }],
  };
}

/** Compare the channels, the busiest first. The others stay in the table while one is chosen. */
function drawChannels() {
  byId("channels").closest("section").hidden = chat.channels.length < 2;
  const filters = { ...state, channel: null };
  const { messages, cards } = state.channel ? applyFilters(chat, filters) : view;
  const [threads, questions] = [cards, wantedQuestions(chat, filters)].map((all) => Map.groupBy(all, ({ opening }) => opening.channel));
  const rows = tally(messages.map(({ channel }) => channel)).slice(0, MAX_OPTIONS).map(([channel, count]) => {
    const its = figures(threads.get(channel) ?? [], questions.get(channel) ?? []);
    const cells = [[number(count), { view: "" }], its.threads, its.asked, its.answered, its.open, its.wait];
    const name = element("th", "", linkTo({ channel, view: "overview" }, "", element("bdi", "", nameOf(channel))));
    name.scope = "row";
    const links = cells.map(([figure, changes]) => element("td", "", linkTo({ channel, ...changes }, "", figure)));
    return element("tr", channel === state.channel ? "chosen" : "", name, ...links);
  });
  byId("channels").replaceChildren(...rows);
  byId("n-channels").textContent = number(rows.length);
}

/** Return a link to the threads that are left once the filters have these changes too. */
function linkTo(changes, className, ...children) {
  const link = element("a", className, ...children);
  link.href = addressOf({ ...state, view: "threads", message: null, ...changes });
  return link;
}

function bar(share) {
  const node = element("i");
  node.style.setProperty("--share", share);
  return node;
}

function drawActivity(messages) {
  const perDay = tally(messages.map(({ day }) => day).filter(Boolean)).sort(([a], [b]) => (a < b ? -1 : 1));
  byId("activity").parentNode.hidden = !perDay.length;
  if (!perDay.length) return;
  const { unit, found } = periods(perDay[0][0], perDay.at(-1)[0]);
  const counts = found.map((period) => (
    perDay.reduce((sum, [day, count]) => sum + (inPeriod({ day }, period) ? count : 0), 0)
  ));
  const peak = Math.max(...counts);
  byId("activity").replaceChildren(...found.map(({ from, to, label }, at) => {
    if (!counts[at]) return element("span");
    const title = `${unit === "week" ? "Week of " : ""}${label}: ${plural(counts[at], "message")}`;
    const within = { from: state.from > from ? state.from : from, to: state.to && state.to < to ? state.to : to };
    return Object.assign(linkTo(within, "", bar(counts[at] / peak)), { title, ariaLabel: title });
  }));
  byId("activity-scale").textContent = `messages each ${unit}, at most ${number(peak)}`;
  const ticks = new Set([found[0], found[found.length >> 1], found.at(-1)]);
  byId("activity-axis").replaceChildren(...[...ticks].map(({ label }) => element("span", "", label)));
}

/** Return a row with a label, a bar and a count. */
function meter(changes, label, count, peak) {
  return linkTo(changes, "meter", element("bdi", "", label), bar(count / peak), element("b", "", number(count)));
}

function waitRows(questions) {
  const counts = new Map(tally(questions.map(waitBand).filter(Boolean)));
  const peak = Math.max(...counts.values());
  return WAITS.map((wait) => element("li", "", meter({ wait }, wait.label, counts.get(wait) ?? 0, peak)));
}

function helperRows(answered) {
  const helpers = tally(answered.map(helperOf)).slice(0, N_LISTED);
  return helpers.map(([helper, count]) => {
    const askers = tally(answered.filter((each) => helperOf(each) === helper).map((each) => each.opening.speaker));
    const links = askers.slice(0, 3).map(([asker, times]) => (
      linkTo({ helper, asker }, "", element("bdi", "", nameOf(asker, 24)), times > 1 && ` ×${times}`)
    ));
    const others = askers.length > 3 && `and ${plural(askers.length - 3, "other")}`;
    const helped = element("p", "helped", "helped", ...links, others);
    return element("li", "", meter({ helper }, nameOf(helper), count, helpers[0][1]), helped);
  });
}

function repeatedRows(questions) {
  const groups = [...Map.groupBy(questions, ({ group }) => group)].filter(([group, asked]) => group && asked.length > 1);
  return groups.sort((a, b) => b[1].length - a[1].length).slice(0, N_LISTED).map(([group, asked]) => {
    const open = asked.filter(isOpen).length;
    const facts = `asked ${number(asked.length)} times${open ? ` · ${number(open)} unanswered` : ""}`;
    return element("li", "", linkTo({ group }, "question", element("bdi", "", gist(asked[0].opening)), element("small", "", facts)));
  });
}

function openRow(question) {
  const { opening, thread } = question;
  const facts = [
    nameOf(opening),
    chat.channels.length > 1 && nameOf(opening.channel),
    opening.day && `${shortDate(opening.day)} · open for ${duration(ageOf(question))}`,
  ];
  return element("li", "", linkTo(
    { ...ALL_OPEN, view: "", thread, message: opening },
    "question",
    element("bdi", "", gist(opening)),
    element("small", "", facts.filter(Boolean).join(" · ")),
  ));
}
