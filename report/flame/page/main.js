// Brings the parts of the page into line with its state, and starts the page.
'use strict';

/**
 * The fields on which each stage depends. A stage is redone only if one of them has changed.
 * @type {Field[]}
 */
const TOTALS_FIELDS = ['view', 'measure', 'thread', 'range'];
/** @type {Field[]} */
const TREE_FIELDS = [...TOTALS_FIELDS, 'focus', 'inverted', 'merged', 'widths', 'absolute'];
/** @type {Field[]} */
const ZOOM_FIELDS = [...TREE_FIELDS, 'zoom'];

/**
 * Hides the controls and tabs that do not apply to this recording.
 * @param {Recording} recording
 */
function arrange(recording) {
  const compared = recording.sides.length > 0, timed = recording.samples.duration > 0;
  const notice = byId('notice').textContent = noticeText(recording);
  const shown = {
    'content': true, 'view-group': true, 'time': timed, 'range-group': timed,
    'measure-group': recording.event === 'wall-time', 'lane-legend': recording.waits.length,
    'thread-group': !compared, 'widths-group': compared, 'absolute-group': compared,
    'tab-lines': !compared, 'tab-callers': recording.hasStacks, 'tab-callees': recording.hasStacks,
    'tab-compilations': recording.tables[`${recording.firstView}-compilations`].rows > 0,
    'tab-events': recording.events.count > 0, notice};
  for (const [id, isShown] of Object.entries(shown)) byId(id).hidden = !isShown;
  if (!shown['measure-group']) byId('measure').replaceChildren(new Option(recording.firstMeasure));
  byId('flame').classList.toggle('flat', !recording.hasStacks);
}

class Page {
  /** @param {Recording} recording */
  constructor(recording) {
    arrange(recording);
    this.recording = recording;
    this.compared = recording.sides.length > 0;
    this.threadChoices = listThreads(recording);
    const machine = readProfile(recording, 'machine', null);
    /** @type {Record<string, Profile>} */
    this.profiles = {machine, program: readProfile(recording, 'program', machine)};
    this.history = new StateHistory(recording, (state) => this.show(state),
                                    (next) => this.consequences(next));
    this.state = this.history.state();
    this.profile = this.profiles[this.state.view];
    /** The totals of each side, for the chosen threads and time. */
    this.sides = this.addUp(this.state);
    /** The same, for the zoomed box. The tables and the search's share come from these. */
    this.listed = this.sides;
    this.graph = new Graph(this.tree(this.state, this.sides),
                           (zoom) => this.history.change({zoom}));
    this.matches = new Matches(this.graph);
    this.timeline = new Timeline(
      this.profile, (range, gesture) => this.history.change({range: rangeText(range)}, gesture));
    this.table = new Table((changes) => this.history.change(changes), (fn) => this.focusOn(fn));
    this.opened = false;
    this.listen();
    this.history.apply();
  }

  listen() {
    byId('reset').onclick = () => this.reset();
    byId('unfocus').onclick = () => this.focusOn(-1);
    listenForKeys(this);
    document.addEventListener('themechange', () => {
      this.graph.draw();
      this.timeline.draw();
    });
  }

  /** @param {State} state */
  addUp({view, measure, thread, range}) {
    const profile = this.profiles[view];
    if (this.compared) {
      return [Uint8Array.of(1, 0), Uint8Array.of(0, 1)]
        .map((threads) => new Totals(profile, {threads, range: null, measure}));
    }
    const threads = new Uint8Array(profile.threads.length);
    for (const index of this.threadChoices.get(thread) || []) threads[index] = 1;
    const scope = {threads, range: parseRange(range, profile.samples.duration), measure};
    return [new Totals(profile, scope)];
  }

  /** @param {State} state @param {Totals[]} sides */
  comparison(state, sides) {
    return this.compared ? new Comparison(sides, state.absolute === '1') : null;
  }

  /** @param {State} state @param {Totals[]} sides */
  tree(state, sides) {
    const comparison = this.comparison(state, sides), [{profile}] = sides;
    const unseen = ['after', 'before'].indexOf(state.widths);
    const scales = comparison ? comparison.scales.map((x, side) => side === unseen ? 0 : x) : [1];
    return new BoxTree(profile, sides, {
      inverted: state.inverted === '1', merged: state.merged === '1',
      focus: state.focus ? profile.functions.indexOf(state.focus) : -1, scales});
  }

  /** @param {State} state */
  show(state) {
    const {graph, matches, opened, state: old} = this;
    /** @param {Field[]} fields */
    const changed = (fields) => fields.some((field) => state[field] !== old[field]);
    this.state = state;
    this.opened = true;
    if (changed(TOTALS_FIELDS)) {
      this.profile = this.profiles[state.view];
      this.sides = this.addUp(state);
    }
    if (!opened || changed(TOTALS_FIELDS)) this.timeline.show(this.profile, this.sides[0].scope);
    const tree = changed(TREE_FIELDS) ? this.tree(state, this.sides) : graph.tree;
    const searched = !opened || changed(['view', 'search']);
    const redrawn = !opened || changed(ZOOM_FIELDS);
    if (searched) graph.marked = state.search ? searchFunctions(this.profile, state.search) : null;
    const scrolled = redrawn && this.showGraph(tree.find(state.zoom));
    if (searched || redrawn) {
      matches.find();
      if (searched || scrolled) matches.go(0);
      graph.draw();
      byId('matched').textContent = byId('matched').title = this.matchedText();
    }
    this.showTable();
    control('reset').disabled = this.history.isDefault();
  }

  /**
   * Returns what Graph.show() does.
   * @param {Box} zoomed
   */
  showGraph(zoomed) {
    const {sides} = this, {focus, inverted} = zoomed.tree.shape;
    const comparison = this.graph.comparison = this.comparison(this.state, sides);
    const legend = comparison ? comparison.legend() : tierLegend(sides[0]);
    if (focus >= 0) {
      legend.push(element('li', 'focus', element('b', '', inverted ? 'Callers of ' : 'Callees of '),
                          element('span', 'name', this.profile.labels[focus])));
    }
    byId('unfocus').hidden = focus < 0;
    byId('legend').replaceChildren(...legend);
    byId('summary').textContent = summaryText(sides);
    this.listed =
      zoomed.parent ? sides.map((totals, side) => totals.within(zoomed, side)) : sides;
    return this.graph.show(zoomed);
  }

  matchedText() {
    const {marked, comparison, zoomed} = this.graph;
    if (!marked) return '';
    const weights = this.listed.map((side) => side.matching(marked));
    const figures = weights.map((weight, side) =>
      comparison ? comparison.value(side, weight) : percent(weight, this.sides[side].whole));
    return (weights.some(Boolean) ? `${figures.join(' → ')} matched` : 'No match') +
      (zoomed.parent ? ' in the zoom' : '');
  }

  showTable() {
    const {state, table, graph: {zoomed, tree}} = this;
    const [{functionSelf, whole}] = this.listed;
    const work = [...this.profile.frames.work].reduce((sum, fn) => sum + functionSelf[fn], 0);
    byId('tab-runtime').hidden = this.compared || !this.profile.frames.work.size;
    byId('tab-runtime').textContent = `Runtime (${percent(work, whole)})`;
    const tab = table.tabs().includes(state.tab) ? state.tab : 'functions';
    const list = this.list(tab);
    const limit = tab === 'compilations' || tab === 'events' ? ', whatever the zoom' :
      element('b', '', `, only from the samples in the zoom: ${zoomed.label()}`);
    table.current = tree.shape.focus;
    table.show(tab, list, state.sort);
    byId('listed').replaceChildren(counted(list.items.length, 'row'), zoomed.parent ? limit : '');
  }

  /**
   * Builds a tab's list. The search filters all but callers and callees, and the focused function
   * filters lines, compilations and events.
   * @param {string} tab @returns {List}
   */
  list(tab) {
    const {listed, graph: {marked, comparison, tree}} = this;
    if (tab === 'callers' || tab === 'callees') {
      return callList(listed, comparison, this.subject(), tab === 'callers');
    }
    const focus = ['lines', 'compilations', 'events'].includes(tab) ? tree.shape.focus : -1;
    let list;
    if (tab === 'compilations') list = compilationList(this.profile, listed[0].scope);
    else if (tab === 'events') list = eventList(this.profile, listed[0].scope);
    else if (tab === 'lines') list = lineList(listed[0]);
    else if (comparison) list = changeList(listed, comparison);
    else list = functionList(listed[0], tab === 'runtime', marked !== null);
    const {functionOf} = list;
    if (marked) list.items = list.items.filter((item) => marked[functionOf(item)]);
    if (focus >= 0) list.items = list.items.filter((item) => functionOf(item) === focus);
    return list;
  }

  /** Whose callers and callees are listed: the zoomed or focused function, or the first listed. */
  subject() {
    const {fn} = this.graph.zoomed;
    if (fn >= 0) return fn;
    const list = this.list('functions');
    return list.items.length ? sortedItems(list, list.order)[0] : -1;
  }

  /**
   * Makes a function the graph's root, or with -1 restores the whole graph.
   * @param {number} fn
   */
  focusOn(fn) {
    this.history.change({focus: this.profile.functions[fn] || '', zoom: ''});
    byId('graph').focus({preventScroll: true});
  }

  nextView() {
    this.history.change({view: this.state.view === 'program' ? 'machine' : 'program'});
  }

  nextMeasure() {
    const offered = Array.from(byId('measure').children, (option) => option.textContent || '');
    const next = (offered.indexOf(this.state.measure) + 1) % offered.length;
    this.history.change({measure: offered[next]});
  }

  /**
   * Completes a change that the reader makes. A zoom is a path in one graph, so it follows a change
   * of view, and ends when the graph is turned over or gets another root.
   * @param {State} next @returns {Partial<State>}
   */
  consequences(next) {
    const {state, graph: {zoomed}} = this;
    if (next.zoom !== state.zoom || !state.zoom) return {};
    if (next.inverted !== state.inverted || next.focus !== state.focus) return {zoom: ''};
    if (next.view === state.view) return {};
    return {zoom: boxInOtherView(zoomed, this.tree(next, this.addUp(next))).path()};
  }

  reset() {
    this.history.reset();
    this.graph.select(this.graph.tree.root);
    this.graph.skipTrunk();
    byId('graph').focus({preventScroll: true});
  }

  /** @param {string} tab */
  goToTable(tab) {
    if (!this.table.tabs().includes(tab)) return;
    this.history.change({tab});
    this.table.focusRow(0);
  }
}

function followTheme() {
  const prefersDark = matchMedia('(prefers-color-scheme: dark)');
  /** @param {boolean} [dark]  if omitted, the theme is toggled */
  const setTheme = (dark) => {
    document.documentElement.classList.toggle('dark', dark);
    document.dispatchEvent(new Event('themechange'));
  };
  setTheme(prefersDark.matches);
  prefersDark.onchange = () => setTheme(prefersDark.matches);
  byId('theme').onclick = () => setTheme();
}

/**
 * A global, so that tests and the browser's console can reach the page.
 * @type {Page | null}
 */
let page = null;

async function openPage() {
  followTheme();
  byId('show-help').onclick = () => /** @type {HTMLDialogElement} */ (byId('help')).showModal();
  try {
    const recording = await loadRecording();
    document.title = `${recording.title} – jitperf`;
    byId('title').textContent = recording.title;
    if (recording.stacks.count) page = new Page(recording);
    else byId('summary').textContent = `No samples of ${recording.event}.`;
  } catch (error) {
    byId('summary').textContent =
      `The profile cannot be shown: ${error}. The page needs a browser from 2023 or later.`;
    throw error;
  } finally {
    document.body.removeAttribute('aria-busy');
  }
}

openPage();
