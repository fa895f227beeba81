// Charts the samples over time, stacked by tier, with a mark for each compilation and rows for
// the runtime's events. Dragging chooses a time range.
'use strict';

const CHART = {top: 15, height: 34, marksTop: 51, marksHeight: 7};
const KEY_STEPS = 20;

/**
 * The indexes of the compilations in the chosen time range and the chosen threads' processes.
 * @param {Profile} profile @param {Scope} scope
 */
function compilationsIn({compilations, threads}, scope) {
  const everyThread = !scope.threads.includes(0);
  const pids = new Set(threads.filter((_, i) => scope.threads[i]).map((thread) => thread.pid));
  return [...compilations.time.keys()].filter((i) =>
    (everyThread || pids.has(compilations.pid[i])) && inRange(scope.range, compilations.time[i]));
}

class Timeline {
  /** @param {Profile} profile @param {(range: TimeRange, gesture?: string) => void} onChoice */
  constructor(profile, onChoice) {
    this.canvas = /** @type {HTMLCanvasElement} */ (byId('timeline'));
    this.profile = profile;
    this.duration = profile.samples.duration;
    this.onChoice = onChoice;
    /** @type {Scope} */
    this.scope = {threads: new Uint8Array(), range: null};
    /** Weights by column and tier. */
    this.weights = new Float64Array();
    /**
     * For each pixel along the time axis, the compilations there.
     * @type {number[][]}
     */
    this.marks = [];
    /**
     * Where a drag began, in pixels.
     * @type {number | null}
     */
    this.anchor = null;
    /**
     * For wall time, these take the place of `weights`.
     * @type {Lanes | null}
     */
    this.lanes = null;
    /** @type {EventRows | null} */
    this.eventRows = null;
    this.marksTop = profile.waits.length ?
      CHART.top + Lanes.room(profile) * (LANE.height + LANE.gap) : CHART.marksTop;
    this.eventsTop = this.marksTop + CHART.marksHeight + 2;
    this.canvas.style.height = `${this.eventsTop + EventRows.height(profile)}px`;
    this.listen();
  }

  listen() {
    const {canvas} = this;
    canvas.addEventListener('pointerdown', (event) => {
      if (event.button) return;
      this.anchor = event.offsetX;
      canvas.setPointerCapture(event.pointerId);
      hideTip();
    });
    canvas.addEventListener('pointermove', (event) => {
      if (this.anchor === null) showTip(event, this.describe(event.offsetX, event.offsetY));
      else this.draw(this.dragged(this.anchor, event.offsetX));
    });
    canvas.addEventListener('pointerup', (event) => {
      if (this.anchor !== null) this.onChoice(this.dragged(this.anchor, event.offsetX));
    });
    canvas.addEventListener('lostpointercapture', () => {
      this.anchor = null;
      this.draw();
    });
    canvas.addEventListener('pointerleave', hideTip);
    canvas.addEventListener('keydown', (event) => this.press(event));
    for (const id of ['from', 'to']) byId(id).addEventListener('change', () => this.takeTyped(id));
    new ResizeObserver(() => this.count()).observe(canvas);
  }

  /** @param {Profile} profile @param {Scope} scope */
  show(profile, scope) {
    const sameChart = profile === this.profile &&
      scope.threads.every((chosen, i) => chosen === this.scope.threads[i]);
    const [from, to] = scope.range || [0, this.duration];
    this.profile = profile;
    this.scope = scope;
    const unit = this.duration > 1e5 ? 1000 : 1;
    control('from').value = String(Math.floor(from / unit) * unit / 1e6);
    control('to').value = String(Math.ceil(to / unit) * unit / 1e6);
    if (sameChart) this.draw();
    else this.count();
  }

  /** @param {number} from @param {number} to @returns {TimeRange} */
  between(from, to) {
    const [first, last] = [Math.min(from, to), Math.max(from, to)]
      .map((time) => clamp(Math.round(time), 0, this.duration));
    return first === 0 && last === this.duration ? null : [first, last];
  }

  /**
   * The time range of a drag between two pixels. A click gives null, which means all the time.
   * @param {number} from @param {number} to
   */
  dragged(from, to) {
    const scale = this.duration / this.canvas.clientWidth;
    return Math.abs(to - from) < 3 ? null : this.between(from * scale, to * scale);
  }

  /**
   * If the end that was typed passes the other, the other gives way, as it is typed next.
   * @param {string} typed  "from" or "to"
   */
  takeTyped(typed) {
    let from = control('from').valueAsNumber * 1e6 || 0, to = control('to').valueAsNumber * 1e6;
    if (Number.isNaN(to) || (typed === 'from' && from >= to)) to = Infinity;
    else if (from >= to) from = 0;
    this.onChoice(this.between(from, to));
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const direction = Number(event.key === 'ArrowRight') - Number(event.key === 'ArrowLeft');
    if (!direction || isBrowserKey(event)) return;
    event.preventDefault();
    const step = this.duration / KEY_STEPS;
    const [from, to] = this.scope.range || [0, this.duration];
    const shift = clamp(direction * step, -from, this.duration - to);
    let range;
    if (event.shiftKey) range = this.between(from, Math.max(to + direction * step, from + step));
    else if (this.scope.range) range = this.between(from + shift, to + shift);
    else range = direction > 0 ? this.between(0, step) : this.between(to - step, to);
    this.onChoice(range, 'arrows');
  }

  /** @param {number} time @param {number} columns */
  columnOf(time, columns) {
    return clamp(Math.floor(time / this.duration * columns), 0, columns - 1);
  }

  count() {
    const {samples, stacks, tiers, compilations} = this.profile;
    const {threads} = this.scope;
    const width = this.canvas.clientWidth;
    if (!width) return;
    // With few samples, narrow columns would show only the gaps between samples.
    const columns = Math.ceil(clamp(samples.count / 16, 20, width / 3));
    this.weights = new Float64Array(columns * tiers.length);
    if (this.profile.waits.length) {
      this.lanes = new Lanes(this.profile, threads, width);
      byId('lane-legend').replaceChildren(...this.lanes.legend());
    }
    for (let i = 0; !this.lanes && i < samples.count; i++) {
      const stack = samples.stack[i];
      if (!threads[stacks.thread[stack]]) continue;
      const tier = stacks.tier[stack];
      this.weights[this.columnOf(samples.time[i], columns) * tiers.length + tier] +=
        samples.weight[i];
    }
    if (this.profile.events.count) this.eventRows = new EventRows(this.profile, threads, width);
    this.marks = Array.from({length: width}, () => []);
    for (const i of compilationsIn(this.profile, {threads, range: null})) {
      this.marks[this.columnOf(compilations.time[i], width)].push(i);
    }
    this.draw();
  }

  /** @param {number} x @param {number} y */
  describe(x, y) {
    const {compilations, frames, tiers, labels} = this.profile;
    const near = this.marks.slice(Math.max(0, Math.round(x) - 2), Math.round(x) + 3).flat();
    const time = duration(1000 * this.duration * Math.max(0, x) / this.canvas.clientWidth);
    const events = this.eventRows && this.eventRows.describe(x, y - this.eventsTop);
    if (events) return [element('b', '', `${time}, ${events.summary}`), ...events.lines];
    const listed = near.slice(-6).map((i) => compilations.frame[i]).map((frame) => element(
      'span', '', swatch(tiers[frames.tier[frame]].colour),
      element('span', 'name', labels[frames.fn[frame]]),
      element('span', 'quiet', ` ${tiers[frames.tier[frame]].name}`)));
    const compiled = near.length ? `, ${counted(near.length, 'compilation')}` : '';
    const lane = this.lanes ? this.lanes.describe(x, y - CHART.top, this.canvas.clientWidth) : [];
    return [element('b', '', time + compiled), ...lane, ...listed,
      element('span', 'quiet', 'Drag to choose a range')];
  }

  draw(range = this.scope.range) {
    const {clientWidth: width, clientHeight: height} = this.canvas;
    if (!width) return;
    const context = freshContext(this.canvas);
    if (this.lanes) this.lanes.draw(context, CHART.top, width);
    else this.drawSamples(context, width);
    this.drawMarks(context);
    if (this.eventRows) this.eventRows.draw(context, this.eventsTop);
    this.drawAxis(context, width);
    if (!range) return;
    const [left, right] = range.map((time) => time / this.duration * width);
    context.fillStyle = themeValue('page');
    context.globalAlpha = 0.65;
    context.fillRect(0, 0, left, height);
    context.fillRect(right, 0, width - right, height);
    context.globalAlpha = 1;
    context.lineWidth = 2;
    context.strokeStyle = themeValue('accent');
    context.strokeRect(left, 1, right - left, height - 2);
  }

  /** @param {CanvasRenderingContext2D} context @param {number} width */
  drawSamples(context, width) {
    const {tiers} = this.profile;
    const columns = Array.from({length: this.weights.length / tiers.length}, (_, column) =>
      this.weights.subarray(column * tiers.length, (column + 1) * tiers.length));
    const highest = Math.max(1, ...columns.map((column) => column.reduce((a, b) => a + b)));
    /** @param {number} column */
    const edge = (column) => Math.round(column * width / columns.length);
    columns.forEach((column, i) => {
      let y = CHART.top + CHART.height;
      column.forEach((weight, tier) => {
        const height = weight / highest * CHART.height;
        y -= height;
        context.fillStyle = tiers[tier].colour;
        context.fillRect(edge(i), y, edge(i + 1) - edge(i), height);
      });
    });
  }

  /**
   * Draws the compilations. A mark's height is divided among the tiers that were compiled there.
   * @param {CanvasRenderingContext2D} context
   */
  drawMarks(context) {
    const {compilations, frames, tiers} = this.profile;
    this.marks.forEach((marks, x) => {
      const present = [...new Set(marks.map((i) => frames.tier[compilations.frame[i]]))].sort();
      const height = CHART.marksHeight / present.length;
      present.forEach((tier, i) => {
        context.fillStyle = tiers[tier].colour;
        context.fillRect(x - 0.5, this.marksTop + i * height, 2, height);
      });
    });
  }

  /** @param {CanvasRenderingContext2D} context @param {number} width */
  drawAxis(context, width) {
    const least = this.duration * 80 / width;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) || 10);
    context.font = '11px system-ui, sans-serif';
    context.fillStyle = themeValue('quiet');
    for (let tick = 0; tick * step < this.duration * (1 - 45 / width); tick++) {
      const x = Math.round(tick * step / this.duration * width);
      if (tick) context.fillRect(x, 3, 1, 11);
      context.fillText(tick ? duration(tick * step * 1000) : '0', x + 4, 9);
    }
  }
}
