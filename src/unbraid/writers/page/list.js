// A list box that keeps only the rows near the screen in the document.

const OVERSCAN = 500; // Pixels of rows kept beyond each edge.
const LINES = 60; // Pixels that an arrow key scrolls in a long row, and that two pages share.
const BATCH = 8; // Rows added between measurements.
const MAX_HEIGHT = 8e6; // Browsers cap the height of an element, some at 17 million pixels.

/**
 * Rows may have any height. Those from `start` up to `end` are real, between two spacers that
 * guess the height of the rest. As a row leaves or enters at the top, its real height goes to
 * the spacer or comes from it, so that nothing on the screen moves.
 */
class VirtualList {
  constructor(box, { rowHeight, render, onRows = () => {}, onScroll }) {
    Object.assign(this, { box, rowHeight, render, onRows });
    this.items = [];
    this.rows = [];
    this.start = 0;
    this.above = 0;
    this.selected = -1;
    this.body = element("div", "rows");
    this.spacers = [element("div"), element("div")];
    box.append(this.spacers[0], this.body, this.spacers[1]);
    box.addEventListener("scroll", () => {
      this.#follow();
      onScroll();
    }, { passive: true });
    new ResizeObserver(() => this.#fill(true)).observe(box);
  }

  get end() {
    return this.start + this.rows.length;
  }

  get current() {
    return this.items[this.selected];
  }

  /** The index of the first row that is on the screen, or -1. */
  get topmost() {
    const at = this.rows.findIndex((_, row) => this.#onScreen(this.start + row));
    return at < 0 ? -1 : this.start + at;
  }

  /** Where the reader is: the selected item if it is on the screen, else the first that is. */
  get place() {
    const index = this.#onScreen(this.selected) ? this.selected : this.topmost;
    return index < 0 ? null : { item: this.items[index], offset: this.offsetOf(index), chosen: this.current };
  }

  /** Show `items`, with `item` at `offset` pixels from the top, and `chosen` selected. */
  show(items, { item, offset = this.box.clientHeight / 3, chosen } = {}) {
    const index = items.indexOf(item);
    this.items = items;
    this.selected = items.indexOf(chosen);
    this.#jump(Math.max(0, index), index < 0 ? 0 : offset);
  }

  /** Select the item at `index`, and scroll no further than is needed to see its start, or its end. */
  select(index, { atEnd = false } = {}) {
    if (!this.items.length) return;
    this.selected = clamp(index, 0, this.items.length - 1);
    if (!this.rowAt(this.selected)) this.#jump(this.selected, this.box.clientHeight / 3);
    const top = this.offsetOf(this.selected);
    if (top === undefined) return;
    const overhang = top + this.rowAt(this.selected).offsetHeight - this.box.clientHeight;
    this.box.scrollTop += atEnd ? Math.max(overhang, Math.min(top, 0)) : Math.min(top, Math.max(overhang, 0));
    this.#fill(true);
    if (!atEnd) this.revealHit(this.selected);
  }

  /** Scroll to the first search hit of a row, if none of its hits is on the screen. */
  revealHit(index) {
    const { top, height } = this.box.getBoundingClientRect();
    const hits = [...this.rowAt(index)?.querySelectorAll("mark") ?? []].map((mark) => mark.getBoundingClientRect());
    if (hits.length && !hits.some((hit) => hit.top >= top && hit.bottom <= top + height)) this.#scroll(hits[0].top - top - height / 3);
  }

  /** Select the item at `index`, and do not scroll. */
  mark(index) {
    this.selected = index;
    this.#fill(true);
  }

  /** Move the selection by `step` rows, or start it at the top of the screen. */
  move(step, options) {
    if (!this.#onScreen(this.selected)) this.select(this.topmost);
    else if (this.selected + step in this.items) this.select(this.selected + step, options);
  }

  /** Like `move`, but first scroll through what is not yet seen of the selected row. */
  read(step) {
    const top = this.offsetOf(this.selected);
    const unseen = step < 0 ? -top : top + this.rowAt(this.selected)?.offsetHeight - this.box.clientHeight;
    if (this.#onScreen(this.selected) && unseen > 1) this.#scroll(step * Math.min(unseen, LINES));
    else this.move(step, { atEnd: step < 0 });
  }

  /** Scroll by a little less than a screen, so that no line is skipped. */
  turnPage(step) {
    const before = this.box.scrollTop;
    this.#scroll(step * Math.max(LINES, this.box.clientHeight - LINES));
    if (this.box.scrollTop === before) return this.select(step * Infinity, { atEnd: step > 0 });
    const cut = this.offsetOf(this.topmost) < 0 && this.#onScreen(this.topmost + 1);
    return this.mark(this.topmost + Number(cut));
  }

  rowAt(index) {
    return this.rows[index - this.start];
  }

  /** Return how far below the top of the box a row is, if it is in the document. */
  offsetOf(index) {
    const row = this.rowAt(index);
    return row && this.above + row.offsetTop - this.box.scrollTop;
  }

  /** Return the index of the item that an event happened on, or -1. */
  indexFor(event) {
    const at = this.rows.indexOf(event.target.closest('[role="option"]'));
    return at < 0 ? -1 : this.start + at;
  }

  get #unit() {
    return Math.min(this.rowHeight, MAX_HEIGHT / this.items.length);
  }

  get #bottom() {
    return this.above + this.body.getBoundingClientRect().height;
  }

  #onScreen(index) {
    const top = this.offsetOf(index);
    return top < this.box.clientHeight && top + this.rowAt(index).offsetHeight > 1;
  }

  #scroll(pixels) {
    this.#fill(false, Math.max(0, this.box.scrollTop + pixels));
  }

  #follow() {
    const { scrollTop, scrollHeight, clientHeight } = this.box;
    const last = this.items.length - 1;
    if (scrollTop + clientHeight >= this.above && scrollTop <= this.#bottom) {
      this.#fill(false);
    } else if (scrollTop + clientHeight >= scrollHeight - 1) {
      this.#jump(last, 0);
      this.box.scrollTop = this.box.scrollHeight;
    } else {
      const index = scrollTop < this.above
        ? (this.start * scrollTop) / this.above
        : this.end + (scrollTop - this.#bottom) / this.#unit;
      this.#jump(clamp(Math.floor(index), 0, last), 0);
    }
  }

  #jump(index, offset) {
    for (const row of this.rows.splice(0)) row.remove();
    this.start = index;
    this.above = index * this.#unit;
    this.#fill(true, this.above - offset);
  }

  /** Make the real rows cover a screen that starts `top` pixels down, and scroll there. */
  #fill(changed, top = this.box.scrollTop) {
    const height = this.box.clientHeight;
    // A hidden box has no size and forgets its scroll position, so wait until it is shown.
    if (!height) return;
    const [start, end] = [this.start, this.end];
    this.#cover(top + height + OVERSCAN);
    // Near either end of the list, the screen cannot start where it was asked to.
    top = Math.min(top, this.#bottom - height);
    while (this.start > 0 && this.above > top - OVERSCAN) this.#prepend();
    top = Math.max(top, this.above);
    this.#cover(top + height + OVERSCAN);
    const grew = start !== this.start || end !== this.end;
    // Rows stay while text is selected in them, so that a long drag copies all that it passed.
    const selecting = grew && !getSelection().isCollapsed && this.body.contains(getSelection().anchorNode);
    if (grew && !selecting) this.#trim(top - 2 * OVERSCAN, top + height + 2 * OVERSCAN);
    // Wrong guesses add up, and must be settled before the top of the list comes into view.
    if (this.start ? this.above <= 0 : this.above !== 0) {
      top += this.start * this.#unit - this.above;
      this.above = this.start * this.#unit;
    }
    this.spacers[0].style.height = `${this.above}px`;
    this.spacers[1].style.height = `${(this.items.length - this.end) * this.#unit}px`;
    if (Math.abs(this.box.scrollTop - top) >= 1) this.box.scrollTop = top;
    if (!changed && !grew) return;
    this.#markSelection();
    this.onRows();
  }

  #cover(bottom) {
    while (this.end < this.items.length && this.#bottom < bottom) {
      const rows = this.#make(this.end, this.end + BATCH);
      this.body.append(...rows);
      this.rows.push(...rows);
    }
  }

  #prepend() {
    const bottom = this.#bottom;
    const rows = this.#make(Math.max(0, this.start - BATCH), this.start);
    this.body.prepend(...rows);
    this.rows.unshift(...rows);
    this.start -= rows.length;
    this.above -= this.#bottom - bottom;
  }

  #trim(top, bottom) {
    const origin = this.body.getBoundingClientRect().top - this.above;
    const boxes = this.rows.map((row) => row.getBoundingClientRect());
    const first = boxes.findIndex((box) => box.bottom - origin >= top);
    const last = boxes.findLastIndex((box) => box.top - origin <= bottom);
    if (first < 0) return;
    for (const row of [...this.rows.splice(last + 1), ...this.rows.splice(0, first)]) row.remove();
    this.above += boxes[first].top - boxes[0].top;
    this.start += first;
  }

  #make(from, to) {
    return this.items.slice(from, to).map((item, at) => {
      const index = from + at;
      const row = this.render(item, this.items[index - 1]);
      row.id = `${this.box.id}-${index}`;
      row.setAttribute("role", "option");
      row.setAttribute("aria-posinset", index + 1);
      row.setAttribute("aria-setsize", this.items.length);
      return row;
    });
  }

  #markSelection() {
    const chosen = this.rowAt(this.selected);
    for (const row of this.rows) row.setAttribute("aria-selected", row === chosen);
    for (const link of this.body.querySelectorAll("a")) link.tabIndex = chosen?.contains(link) ? 0 : -1;
    if (chosen) this.box.setAttribute("aria-activedescendant", chosen.id);
    else this.box.removeAttribute("aria-activedescendant");
  }
}
