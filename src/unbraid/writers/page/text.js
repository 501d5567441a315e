// A message's text, with its code, its web addresses and the direction of each line.

const CODE = /(```[^]*?```|`[^`\n]+`)/;
const WEB_ADDRESS = /((?<![a-z\d])https?:\/\/[^\s<>"`|，。、；！？（）「」『』【】“”]+)/i;
const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Syriac}\p{Script=Thaana}\p{Script=Nko}]/gu;
// Either `@ana`, `@Ana Lee @bo` or `ana:`. It ends at the first right-to-left letter.
const MENTION = /^ *(?:<?@[^\n]{1,80}|[^\s:,،]{1,40}(?: [^\s:,،]{1,40})?[:,،] *)$/;

/** Return the nodes of a text. Backticks stay: no character of the chat is hidden. */
function formatted(text, terms) {
  return text.split(CODE).flatMap((piece, at) => {
    if (at % 2) return element("code", "", ...highlighted(piece, terms));
    if (piece.search(RIGHT_TO_LEFT) < 0) return withLinks(piece, terms);
    return piece.split(/(?<=\n)/).flatMap((line) => withMentionApart(line, terms));
  });
}

/** A line takes the direction of its first letter outside a `bdi`, so put a leading mention in one. */
function withMentionApart(line, terms) {
  const start = Math.max(0, line.search(RIGHT_TO_LEFT));
  const [mention, rest] = [line.slice(0, start).trimEnd(), line.slice(start)];
  const letters = rest.replace(new RegExp(WEB_ADDRESS, "gi"), "").match(/\p{L}/gu) ?? [];
  const mostly = 2 * rest.match(RIGHT_TO_LEFT)?.length >= letters.length;
  if (!mostly || !MENTION.test(mention)) return withLinks(line, terms);
  return [element("bdi", "", ...withLinks(mention, terms)), ...withLinks(line.slice(mention.length), terms)];
}

function withLinks(text, terms) {
  return text.split(WEB_ADDRESS).flatMap((piece, at) => {
    const href = at % 2 && withoutClosingMarks(piece);
    if (!href || !URL.canParse(href)) return highlighted(piece, terms);
    return [outwardLink(href, "", ...highlighted(href, terms)), ...highlighted(piece.slice(href.length), terms)];
  });
}

/** Leave off the sentence's own punctuation, and a bracket that the address did not open. */
function withoutClosingMarks(address) {
  let depth = 0;
  let end = 0;
  for (let at = 0; at < address.length && depth >= 0; at++) {
    depth += Number("([".includes(address[at])) - Number(")]".includes(address[at]));
    if (depth >= 0 && !".,;:!?'*،؟…’»".includes(address[at])) end = at + 1;
  }
  return address.slice(0, end);
}

/** The Tab key reaches only the links of the selected row: see `VirtualList`. */
function outwardLink(href, className, ...children) {
  return Object.assign(element("a", className, ...children), { href, target: "_blank", rel: "noreferrer", tabIndex: -1 });
}
