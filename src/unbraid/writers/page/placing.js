// Put each message where the reader's corrections want it. `chat/corrections/placing.py` does the
// same to the output of a later run, and explains the rules.
//
// A correction is `{kind, message, made, undone, saved}`. A "mark" has a `mark` too, and a "link"
// has a `parent`, and the messages that the reader saw: `followers`, `joins` and `until`.

const FALLBACK_CONFIDENCE = 0.5;

const chosenLink = (parent) => ({ parent, replyTo: parent?.id ?? null, given: 1, confidence: 1, follows: parent });
const isStanding = ({ undone, refusal }) => !undone && !refusal;

/** Give every message its `link`, `correction` and `mark`. */
function placeMessages({ messages, corrections }) {
  for (const message of messages) {
    message.link = message.uncorrected;
    message.correction = message.mark = null;
  }
  const standing = corrections.filter(isStanding);
  for (const each of standing) each.message[each.kind === "link" ? "correction" : "mark"] = each;
  const links = standing.filter(({ kind }) => kind === "link");
  for (const [channel, its] of Map.groupBy(links, ({ message }) => message.channel)) placeChannel(channel, its);
}

function placeChannel({ messages }, corrections) {
  const claims = new Map();
  for (const { message, followers, joins, until } of corrections) {
    for (const members of [[message, ...followers], joins]) {
      const group = { head: members[0], until: (until ?? members.at(-1))?.position };
      for (const member of members) ensure(claims, member, () => []).push(group);
    }
  }
  const placed = new Map(); // For each message: its thread's opening, that with no corrections, and its group.
  const latest = new Map(); // By opening.
  const stayed = new Map(); // By uncorrected opening, the latest message that is in no group.
  for (const message of messages) {
    const followed = placed.get(message.uncorrected.follows);
    const groups = claims.get(message) ?? [];
    const begun = groups.filter(({ head }) => head.position < message.position);
    let group = groups.findLast(({ head }) => head === message);
    if (message.correction) {
      message.link = chosenLink(message.correction.parent);
    } else if (begun.length) {
      group = begun.reduce((closest, each) => (each.head.position >= closest.head.position ? each : closest));
      const { opening } = placed.get(group.head);
      if (followed?.opening !== opening) follow(message, latest.get(opening));
    } else if (group) {
      if (followed && !message.threadGiven) follow(message, undefined);
    } else if (message.position <= followed?.group?.until) {
      follow(message, stayed.get(followed.was));
    } else {
      group = followed?.group;
    }
    const place = { opening: placed.get(message.link.follows)?.opening ?? message, was: followed?.was ?? message, group };
    placed.set(message, place);
    latest.set(place.opening, message);
    if (!group) stayed.set(place.was, message);
  }
}

/** Make a message go with another, or with none. A parent that the model guessed gives way. */
function follow(message, other) {
  const { link } = message;
  const guess = { parent: other, replyTo: other?.id ?? null, confidence: FALLBACK_CONFIDENCE };
  message.link = { ...link, ...(!link.given && link.confidence !== null && guess), follows: other };
}

/** Note in each correction of a thread which messages now go with it, and return those corrections. */
function noteMembers({ messages, opening }) {
  const corrections = messages.map(({ correction }) => correction).filter(Boolean);
  const until = opening.channel.messages.findLast(isSpoken);
  for (const each of corrections) Object.assign(each, { followers: [], joins: [], until });
  const lists = new Map();
  for (const message of corrections.length ? messages : []) {
    const { correction, link } = message;
    lists.set(message, correction?.followers ?? lists.get(link.follows) ?? corrections[0].joins);
    if (!correction) lists.get(message).push(message);
  }
  return corrections;
}
