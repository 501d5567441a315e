// The page's state, the moves between states, and the reader's place in each.

const chat = loadChat();
const arcs = shape("svg", { class: "arcs", "aria-hidden": true });
const places = new Map(); // Where the reader was in each view that they have left.
let state = START;
let view = { terms: [], noun: "thread", messages: [], cards: [] };
let hovered = null;
let addressTimer;

const timeline = new VirtualList(byId("timeline"), {
  rowHeight: 32,
  render: (message, previous) => messageRow(message, previous, view.terms),
  onRows() {
    drawArcs(arcs, timeline);
    light(hovered);
    showDetails();
    updateAddressSoon();
  },
  onScroll() {
    showDate();
    updateAddressSoon();
  },
});
timeline.body.append(arcs);
const threadList = new VirtualList(byId("threads"), { rowHeight: 112, render: cardRow, onScroll: updateAddressSoon });

// A place names messages by their index, and cards by their opening message, so that it
// outlasts a correction and can be stored in the browser's history.
const LISTS = [
  { name: "timeline", list: timeline, pack: (message) => message?.index, unpack: (at) => chat.messages[at] },
  { name: "threads", list: threadList, pack: (card) => card?.opening.index, unpack: (at) => chat.messages[at]?.[view.noun] },
];
const placeName = (of) => addressOf({ ...of, view: of.view === "overview" ? of.view : "", message: null });
/** For each list: the place that the page last gave it, and the last one that the reader chose. */
const given = {};
const anchors = {};

function currentPlace() {
  const place = { ...given, overview: byId("overview").scrollTop, onCards: document.activeElement === threadList.box };
  for (const { name, list, pack } of LISTS) {
    const found = list.place; // A hidden list has none, and keeps the one that it was given.
    if (found) place[name] = { item: pack(found.item), offset: Math.round(found.offset), chosen: pack(found.chosen) };
  }
  return place;
}

function rememberPlace() {
  const place = currentPlace();
  if (picking) return place;
  places.set(placeName(state), place);
  for (const { name } of LISTS) {
    const moved = JSON.stringify(place[name]) !== JSON.stringify(given[name]);
    if ((moved || !anchors[name]) && !state.thread) anchors[name] = place[name];
  }
  return place;
}

// Browsers limit how often a page may change its address.
function updateAddressSoon() {
  clearTimeout(addressTimer);
  addressTimer = setTimeout(updateAddress, 200);
}

/** Write the state into the address, and beside it what a reload needs: the place, and the way back. */
function updateAddress() {
  if (picking) return;
  state = { ...state, message: state.view === "overview" ? null : timeline.current ?? null };
  const address = addressOf(state);
  const entry = { place: currentPlace(), back: state.thread && places.get(placeName({ ...state, thread: null })), anchors };
  history.replaceState(entry, "", location.hash || address !== "#" ? address : undefined);
}

/** Change the state as a new step of the history, or with `replace` as part of the last one. */
function go(changes, { replace = false, afresh = false, place } = {}) {
  // The messages that can be a parent may be searched. Going anywhere else gives up the choice.
  if (picking && !changes.thread && !changes.view) return show({ ...state, ...changes, message: null });
  if (picking) stopPicking();
  if (!afresh) say("");
  const before = rememberPlace();
  const next = { ...state, message: null, ...changes };
  const left = state;
  if (!replace) updateAddress();
  if (addressOf(next) !== addressOf(state)) history[replace ? "replaceState" : "pushState"](null, "", addressOf(next));
  const refiltered = placeName({ ...left, thread: null }) !== placeName({ ...next, thread: null });
  const known = !afresh && !next.message && places.get(placeName(next));
  show(next, place ?? (known && !refiltered ? known : placeAfter(left, next, before, refiltered)));
  return updateAddress();
}

/** Put the cards in another order. The messages stay as they are, and so does the way back. */
function reorder(sort) {
  const back = places.get(placeName({ ...state, thread: null }));
  if (back) places.set(placeName({ ...state, thread: null, sort }), { ...back, threads: undefined });
  go({ sort }, { place: { ...currentPlace(), threads: undefined } });
}

/** Return the place that a view starts at, given the one that the reader comes from. */
function placeAfter(left, next, before, refiltered) {
  const place = refiltered ? { ...anchors } : { ...before };
  const widened = Object.keys(NO_FILTERS).some((name) => left[name] && !next[name]);
  const message = next.message ?? next.thread?.opening;
  // A message that is on the screen stays where it is.
  const offset = message && timeline.offsetOf(message.shownAt);
  const stays = offset >= 0 && offset < timeline.box.clientHeight;
  if (message) place.timeline = { item: message.index, offset: stays ? offset : undefined, chosen: message.index };
  return { ...place, overview: 0, onCards: false, nearest: widened, toHit: true };
}

/** Show a state, at a place if one is given. */
function show(next, place = placeAfter(START, next, {}, false)) {
  const crossed = next.thread !== state.thread || next.view !== state.view;
  const question = next.view === "overview" ? { ...NO_QUESTION_FILTERS, thread: null } : {};
  state = { ...next, ...question };
  view = applyFilters(chat, state);
  hovered = null;
  document.body.dataset.view = state.view;
  byId("day").hidden = true;
  const { messages: all } = state.thread ?? view;
  const messages = picking ? all.filter((each) => each === picking.message || canAnswer(picking.message, each)) : all;
  for (const message of timeline.items) message.shownAt = -1;
  messages.forEach((message, index) => { message.shownAt = index; });
  showControls(messages);

  for (const { name, list, pack, unpack } of LISTS) {
    const items = list === timeline ? messages : view.cards;
    const { item, offset, chosen } = place[name] ?? {};
    const start = { item: unpack(item), offset, chosen: unpack(chosen) };
    for (const [part, at] of place.nearest ? Object.entries({ item, chosen }) : []) {
      if (!items.includes(start[part])) start[part] = items.find((each) => pack(each) >= at);
    }
    const opened = list === threadList && state.thread;
    if (opened && threadOf(start.chosen) !== opened) start.chosen = items.find((card) => threadOf(card) === opened);
    list.show(items, start);
    if (opened && list.current) list.select(list.selected);
    given[name] = place[name];
  }
  if (place.toHit) timeline.revealHit(timeline.current && state.message ? timeline.selected : timeline.topmost);
  for (const { name } of LISTS) given[name] = currentPlace()[name];
  showDate();
  showDetails();
  if (state.view === "overview") {
    drawOverview();
    byId("overview").scrollTop = place.overview;
  }
  if (crossed) focusView(place.onCards);
}

function focusView(onCards) {
  const boxes = [onCards && threadList.box, timeline.box, threadList.box, byId("overview")];
  boxes.find((box) => box?.offsetParent)?.focus({ focusVisible: false, preventScroll: true });
}

/** Show what the address names. `entry` is what `updateAddress` left with it, if it was visited. */
function arrive(entry) {
  const [next, missing] = stateAt(location.hash, chat);
  const wayBack = placeName({ ...next, thread: null });
  if (entry?.back && !places.has(wayBack)) places.set(wayBack, entry.back);
  if (!places.has(placeName(next))) Object.assign(anchors, entry?.anchors);
  // The entry is written a moment late, so the place that the view was last left at may be newer.
  const known = entry ? [places.get(placeName(next)), entry.place] : [];
  const place = known.find((each) => each && each.timeline?.chosen === next.message?.index);
  show(next, place ?? (next.message ? undefined : entry?.place));
  say(missing.length ? `This page has no ${missing.join(" and no ")}.` : "", { lasting: true });
}

// Back, Forward, a link of the overview, or an address that was typed.
addEventListener("popstate", (event) => {
  rememberPlace();
  picking = null;
  arrive(event.state);
});

function filter(changes, options) {
  go({ ...changes, thread: null }, options);
}

/** Open a card's thread: at its question, or at its first message that a search found. */
function openCard(card) {
  const hit = card?.messages?.find((message) => hasTerms(message, view.terms));
  openThread(threadOf(card), hit ?? card?.opening);
}

function openThread(thread, message) {
  if (!thread) return;
  go({ view: "", thread, message });
  timeline.box.focus();
}

/** Leave the open thread for where it was opened from, or else clear the filters. */
function goBack() {
  if (picking) return stopPicking();
  if (!state.thread) {
    filter(NO_FILTERS);
    return focusView(document.activeElement === threadList.box);
  }
  const from = places.get(placeName({ ...state, thread: null }));
  // Where the thread was reached by its address, show its message among the others.
  return go({ thread: null, view: from?.onCards ? "threads" : "", message: from ? null : timeline.current });
}

/** Pick out one thread in the timeline, its arcs and the list of threads. */
function light(thread) {
  hovered = thread;
  const mark = (node, its) => node.classList.toggle("lit", Boolean(thread) && its === thread);
  timeline.rows.forEach((row, at) => mark(row, timeline.items[timeline.start + at].thread));
  threadList.rows.forEach((row, at) => mark(row, threadOf(threadList.items[threadList.start + at])));
  for (const arc of arcs.children) mark(arc, arc.thread);
}
