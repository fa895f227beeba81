// A sortable table with tabs. Only the rows that are in view exist, so its length costs nothing.
'use strict';

const TABLE_ROW_HEIGHT = 23;
/** How many rows exist beyond each edge, for scrolling. */
const SPARE_ROWS = 20;
const TABS = ['functions', 'lines', 'compilations', 'callers', 'callees', 'runtime', 'events'];

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} style  CSS classes; a column with "number" first sorts in descending order
 * @property {(item: number) => number | string} key
 * @property {(item: number) => Content} [cell]  if omitted, the cell shows the key
 * @property {(item: number) => string} [tip]  if omitted, a cell of text has its key as tooltip
 * @property {string} [heading]  if omitted, the title
 * @property {string} [hint]
 * @property {boolean} [signed]  the column can also be sorted by size, whatever the sign
 *
 * @typedef {object} List
 * @property {Column[]} columns
 * @property {number[]} items
 * @property {(item: number) => number} functionOf
 * @property {Order} order  the default, until the user sorts by another column
 * @property {string} whenEmpty
 *
 * @typedef {{title: string, direction: string}} Order  see directionsOf()
 */

/**
 * The ways to sort by a column, in the order in which clicks choose them.
 * @param {Column} column
 */
function directionsOf({signed, style}) {
  if (signed) return ['size', 'descending', 'ascending'];
  return style.includes('number') ? ['descending', 'ascending'] : ['ascending', 'descending'];
}

/** @param {List} list @param {Order} order */
function sortedItems({columns, items}, {title, direction}) {
  const {key} = columns.find((column) => column.title === title) || columns[0];
  const keys = items.map(direction === 'size' ? (item) => Math.abs(Number(key(item))) : key);
  const sign = direction === 'ascending' ? 1 : -1;
  return [...items.keys()]
    .sort((a, b) => sign * (Number(keys[a] > keys[b]) - Number(keys[a] < keys[b])))
    .map((index) => items[index]);
}

class Table {
  /** @param {(changes: Partial<State>) => void} change @param {(fn: number) => void} onChoice */
  constructor(change, onChoice) {
    this.change = change;
    this.onChoice = onChoice;
    this.pane = byId('list');
    this.tab = '';
    /**
     * The parts of the state's `sort` that are for other tabs.
     * @type {string[]}
     */
    this.otherOrders = [];
    /**
     * Its items are sorted.
     * @type {List}
     */
    this.list = {columns: [], items: [], functionOf: () => -1, order: {title: '', direction: ''},
      whenEmpty: ''};
    /** The function whose rows are highlighted, or -1. */
    this.current = -1;
    /** The index of the row that the arrow keys start from. */
    this.cursor = 0;
    /**
     * The rows that exist, by index.
     * @type {Map<number, HTMLElement>}
     */
    this.rows = new Map();
    this.pane.style.setProperty('--row', `${TABLE_ROW_HEIGHT}px`);
    this.listen();
  }

  listen() {
    byId('tabs').addEventListener('keydown', (event) => {
      const step = Number(event.key === 'ArrowRight') - Number(event.key === 'ArrowLeft');
      const tabs = this.tabs();
      if (!step || isBrowserKey(event)) return;
      this.change({tab: tabs[(tabs.indexOf(this.tab) + step + tabs.length) % tabs.length]});
      byId(`tab-${this.tab}`).focus();
    });
    for (const tab of TABS) byId(`tab-${tab}`).onclick = () => this.change({tab});
    this.pane.addEventListener('keydown', (event) => this.press(event));
    this.pane.addEventListener('scroll', () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.pane);
  }

  tabs() {
    return TABS.filter((tab) => !byId(`tab-${tab}`).hidden);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const {cursor, list} = this, page = this.room() - 1;
    /** @type {Record<string, number>} */
    const goals = {ArrowDown: cursor + 1, ArrowUp: cursor - 1, PageDown: cursor + page,
      PageUp: cursor - page, Home: 0, End: list.items.length};
    if (isBrowserKey(event) || event.target instanceof HTMLButtonElement) return;
    if (!list.items.length || !(event.key in goals || event.key === 'Enter')) return;
    event.preventDefault();
    if (event.key === 'Enter') this.choose(list.functionOf(list.items[cursor]));
    else this.focusRow(goals[event.key]);
  }

  /** @param {number} fn  -1 for a row that is about no function */
  choose(fn) {
    if (fn >= 0) this.onChoice(fn);
  }

  /** How many rows fit below the heading. */
  room() {
    return Math.floor(this.pane.clientHeight / TABLE_ROW_HEIGHT) - 1;
  }

  /** @param {number} index */
  focusRow(index) {
    const {pane} = this;
    this.cursor = clamp(index, 0, this.list.items.length - 1);
    const top = this.cursor * TABLE_ROW_HEIGHT;
    pane.scrollTop = clamp(pane.scrollTop, top + 2 * TABLE_ROW_HEIGHT - pane.clientHeight, top);
    this.draw();
    (this.rows.get(this.cursor) || pane).focus();
  }

  /**
   * Shows a list. The table stays scrolled as it is if the same items come in the same order.
   * @param {string} tab @param {List} list @param {string} sort  the state's field
   */
  show(tab, list, sort) {
    const orders = sort ? sort.split(',') : [];
    const [, title, direction] = (orders.find((one) => one.startsWith(`${tab}:`)) || '').split(':');
    const order = list.columns.some((column) => column.title === title &&
      directionsOf(column).includes(direction)) ? {title, direction} : list.order;
    this.otherOrders = orders.filter((one) => !one.startsWith(`${tab}:`));
    const items = sortedItems(list, order), old = this.list.items;
    const same = tab === this.tab && items.length === old.length &&
      items.every((item, i) => item === old[i]);
    const hadKeyboard = byId('rows').contains(document.activeElement);
    this.tab = tab;
    this.list = {...list, items};
    for (const other of TABS) {
      byId(`tab-${other}`).setAttribute('aria-selected', String(other === tab));
      byId(`tab-${other}`).tabIndex = other === tab ? 0 : -1;
    }
    this.pane.setAttribute('aria-labelledby', `tab-${tab}`);
    byId('table').setAttribute('aria-rowcount', String(items.length + 1));
    byId('head').replaceChildren(
      element('tr', '', ...list.columns.map((column, i) => this.heading(column, i, order))));
    byId('no-rows').textContent = list.whenEmpty;
    byId('no-rows').hidden = items.length > 0;
    if (!same) this.pane.scrollTop = this.cursor = 0;
    this.draw(true);
    if (hadKeyboard) this.focusRow(this.cursor);
  }

  /** Creates the rows that have come into view, and removes those that have left it. */
  draw(anew = false) {
    const {rows, list: {items}} = this, body = byId('rows');
    const top = Math.floor(this.pane.scrollTop / TABLE_ROW_HEIGHT);
    const first = clamp(top - SPARE_ROWS, 0, items.length);
    const end = Math.min(top + this.room() + SPARE_ROWS, items.length);
    body.style.setProperty('--above', `${first * TABLE_ROW_HEIGHT}px`);
    body.style.setProperty('--below', `${(items.length - end) * TABLE_ROW_HEIGHT}px`);
    for (const [index, row] of rows) {
      if (!anew && index >= first && index < end) continue;
      if (row === document.activeElement) this.pane.focus({preventScroll: true});
      row.remove();
      rows.delete(index);
    }
    const reachable = this.cursor >= first && this.cursor < end ? this.cursor : top;
    for (let index = end - 1; index >= first; index--) {
      const row = rows.get(index) ||
        body.insertBefore(this.row(index), rows.get(index + 1) || null);
      row.tabIndex = index === reachable ? 0 : -1;
      rows.set(index, row);
    }
  }

  /** @param {Column} column @param {number} index @param {Order} order */
  heading(column, index, order) {
    const {title, heading, style, hint} = column;
    const button = element('button', '', heading || title);
    const cell = element('th', style, button);
    const directions = directionsOf(column);
    const now = order.title === title ? directions.indexOf(order.direction) : -1;
    cell.setAttribute('scope', 'col');
    if (now >= 0) cell.setAttribute('aria-sort', order.direction.replace('size', 'other'));
    if (hint) button.title = hint;
    button.onclick = () => {
      const next = `${this.tab}:${title}:${directions[(now + 1) % directions.length]}`;
      this.change({sort: [...this.otherOrders, next].join()});
      byId('head').querySelectorAll('button')[index].focus();
    };
    return cell;
  }

  /** @param {number} index */
  row(index) {
    const {columns, items, functionOf} = this.list;
    const item = items[index], fn = functionOf(item);
    const row = element('tr', '', ...columns.map(({cell, key, tip, style}) => {
      const made = element('td', style, cell ? cell(item) : String(key(item)));
      if (!style.includes('number')) made.title = String((tip || key)(item));
      return made;
    }));
    row.setAttribute('aria-rowindex', String(index + 2));
    row.setAttribute('aria-current', String(fn >= 0 && fn === this.current));
    row.onfocus = () => { this.cursor = index; };
    // The first click of a double click may have put another row under the pointer.
    row.onclick = (event) => event.detail > 1 || this.choose(fn);
    return row;
  }
}
