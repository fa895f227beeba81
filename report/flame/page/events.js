// What the runtime reported, such as collections and deoptimisations: a row of the timeline for
// each kind, and a table.
'use strict';

const EVENT_ROW = {height: 12, gap: 1, leastHeight: 3};
const OWN_KIND = 0;

/**
 * `time` is in microseconds from the first sample, and `length` in nanoseconds. A `tid` of 0 stands
 * for all threads. `name`, `subject`, `detail` and `file` are indexes of the recording's
 * `eventTexts`. There is no `file` if `line` is 0.
 * @param {Numbers} numbers
 */
function readEvents(numbers) {
  const count = numbers.rows;
  const kind = new Uint8Array(count);
  const [time, length] = [0, 1].map(() => new Float64Array(count));
  const [pid, tid, name, subject, detail, line, file] =
    Array.from({length: 7}, () => new Uint32Array(count));
  for (let i = 0; i < count; i++) {
    kind[i] = numbers.next();
    time[i] = (i ? time[i - 1] : 0) + numbers.change();
    length[i] = numbers.next();
    pid[i] = (i ? pid[i - 1] : 0) + numbers.change();
    tid[i] = (i ? tid[i - 1] : 0) + numbers.change();
    name[i] = numbers.next();
    subject[i] = numbers.next();
    detail[i] = numbers.next();
    line[i] = numbers.next();
    if (line[i]) file[i] = numbers.next();
  }
  return {count, kind, time, length, pid, tid, name, subject, detail, line, file};
}

/**
 * The indexes of the events that touch the chosen time range, and concern a chosen thread.
 * @param {Profile} profile @param {Scope} scope
 */
function eventsIn({events, threads}, scope) {
  const everyThread = !scope.threads.includes(0), {range} = scope;
  const chosen = threads.filter((_, i) => scope.threads[i]);
  const pids = new Set(chosen.map(({pid}) => pid)), tids = new Set(chosen.map(({tid}) => tid));
  return [...events.time.keys()].filter((i) =>
    (everyThread || (events.tid[i] ? tids.has(events.tid[i]) : pids.has(events.pid[i]))) &&
    (!range ||
      (events.time[i] <= range[1] && events.time[i] + events.length[i] / 1000 >= range[0])));
}

/** @param {Profile} profile @param {number} item */
function eventTitle({events, eventKinds, eventTexts}, item) {
  const kind = eventKinds[events.kind[item]].name, name = eventTexts[events.name[item]];
  if (!name) return kind;
  return events.kind[item] === OWN_KIND ? name : `${kind}: ${name}`;
}

/**
 * The event's line, if it has one, and its detail.
 * @param {Profile} profile @param {number} item
 */
function eventDetail({events: {file, line, detail}, eventTexts}, item) {
  const place = line[item] ? `at ${eventTexts[file[item]].split('/').pop()}:${line[item]}` : '';
  return [place, eventTexts[detail[item]]].filter(Boolean).join(', ');
}

/** Gives an event's function, as an index of the profile's functions and as text. */
class EventFunctions {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    const wanted = new Map(profile.eventTexts.map((text, i) => [text, i]));
    this.byText = new Int32Array(profile.eventTexts.length).fill(-1);
    profile.functions.forEach((name, fn) => {
      const text = wanted.get(name);
      if (text !== undefined) this.byText[text] = fn;
    });
  }

  /** @param {number} item  @returns {number} -1 if the profile has no such function */
  of(item) {
    return this.byText[this.profile.events.subject[item]];
  }

  /** @param {number} item */
  label(item) {
    const {labels, eventTexts, events} = this.profile;
    return labels[this.of(item)] || eventTexts[events.subject[item]];
  }
}

class EventRows {
  /** @param {Profile} profile @param {Uint8Array} threads @param {number} width */
  constructor(profile, threads, width) {
    const {events, samples} = profile, scale = width / samples.duration;
    this.profile = profile;
    this.functions = new EventFunctions(profile);
    this.rows = EventRows.kinds(profile).map((kind) => ({
      kind,
      /** For each pixel, the events there. */
      items: Array.from({length: width}, () => /** @type {number[]} */ ([])),
      /** The share of each pixel's time that spans take, or 1 where there is a mark. */
      filled: new Float64Array(width),
    }));
    const rowOf = profile.eventKinds.map((_, kind) => this.rows.findIndex((r) => r.kind === kind));
    for (const i of eventsIn(profile, {threads, range: null})) {
      const {items, filled} = this.rows[rowOf[events.kind[i]]];
      const from = events.time[i] * scale, to = from + events.length[i] / 1000 * scale;
      const [first, last] = [from, to].map((x) => clamp(Math.floor(x), 0, width - 1));
      for (let x = first; x <= last; x++) {
        items[x].push(i);
        filled[x] += events.length[i] ? Math.max(0, Math.min(to, x + 1) - Math.max(from, x)) : 1;
      }
    }
  }

  /**
   * The kinds that get a row, with a JIT's own last. They do not depend on the chosen threads, so
   * that the page's parts stay where they are.
   * @param {Profile} profile
   */
  static kinds({events, eventKinds}) {
    return eventKinds.map((_, i) => (i + 1) % eventKinds.length)
      .filter((kind) => events.kind.includes(kind));
  }

  /** @param {Profile} profile */
  static height(profile) {
    return EventRows.kinds(profile).length * (EVENT_ROW.height + EVENT_ROW.gap);
  }

  /**
   * The longest events near a point, or null if there are none.
   * @param {number} x @param {number} y  from the top of the first row
   */
  describe(x, y) {
    const row = this.rows[Math.floor(y / (EVENT_ROW.height + EVENT_ROW.gap))];
    if (!row) return null;
    const {events, eventKinds} = this.profile, {name, colour} = eventKinds[row.kind];
    const near = [...new Set(
      row.items.slice(Math.max(0, Math.round(x) - 2), Math.round(x) + 3).flat())];
    if (!near.length) return null;
    const total = near.reduce((sum, i) => sum + events.length[i], 0);
    const listed = near.sort((a, b) => events.length[b] - events.length[a]).slice(0, 6);
    return {
      summary: `${name}: ${counted(near.length, 'event')}${total ? `, ${duration(total)}` : ''}`,
      lines: listed.map((i) => element(
        'span', '', swatch(colour), eventTitle(this.profile, i),
        events.length[i] ? `, ${duration(events.length[i])} ` : ' ',
        element('span', 'name', this.functions.label(i)),
        element('span', 'quiet', ` ${eventDetail(this.profile, i)}`))),
    };
  }

  /**
   * A bar's height is the share of its time that events took, so a burst of pauses stands out.
   * @param {CanvasRenderingContext2D} context @param {number} top
   */
  draw(context, top) {
    context.font = '10px system-ui, sans-serif';
    this.rows.forEach(({kind, items, filled}, row) => {
      const {name, colour} = this.profile.eventKinds[kind];
      const bottom = top + (row + 1) * (EVENT_ROW.height + EVENT_ROW.gap);
      context.fillStyle = themeValue('rule');
      context.fillRect(0, bottom - EVENT_ROW.height - EVENT_ROW.gap, items.length, EVENT_ROW.gap);
      context.fillStyle = colour;
      items.forEach((here, x) => {
        const height = clamp(filled[x] * EVENT_ROW.height, EVENT_ROW.leastHeight, EVENT_ROW.height);
        if (here.length) context.fillRect(x, bottom - height, 1, height);
      });
      const room = context.measureText(name).width + 8;
      context.fillStyle = themeValue('panel');
      context.globalAlpha = 0.7;
      context.fillRect(0, bottom - EVENT_ROW.height, room, EVENT_ROW.height);
      context.globalAlpha = 1;
      context.fillStyle = themeValue('text');
      context.fillText(name, 4, bottom - EVENT_ROW.height / 2 + 0.5);
    });
  }
}

/** @param {Profile} profile @param {Scope} scope @returns {List} */
function eventList(profile, scope) {
  const {events, eventKinds, eventTexts} = profile, functions = new EventFunctions(profile);
  /** @param {number} item */
  const title = (item) => eventTitle(profile, item);
  return {
    columns: [
      timeColumn(events.time),
      {title: 'Duration', style: 'number', key: (item) => events.length[item],
        cell: (item) => events.length[item] ? duration(events.length[item]) :
          element('span', 'quiet', '–')},
      {title: 'Event', style: 'source', key: title,
        cell: (item) => element('span', '', swatch(eventKinds[events.kind[item]].colour),
                                title(item))},
      {title: 'Function', style: '', key: (item) => functions.label(item),
        tip: (item) => eventTexts[events.subject[item]],
        cell: (item) => element('span', 'name', functions.label(item))},
      {title: 'Detail', style: 'minor', key: (item) => eventDetail(profile, item)}],
    items: eventsIn(profile, scope),
    functionOf: (item) => functions.of(item),
    order: {title: 'At', direction: 'ascending'},
    whenEmpty: 'The runtime reported no event here.',
  };
}
