// The columns and rows of the tables of functions, changes, calls, lines and compilations.
'use strict';

/**
 * @param {string} title @param {Totals} totals @param {(item: number) => number} key
 * @param {string} hint @returns {Column}
 */
function shareColumn(title, totals, key, hint) {
  const cell = /** @param {number} item */ (item) =>
    key(item) ? percent(key(item), totals.whole) : element('span', 'quiet', '–');
  return {title, style: 'number', key, cell, hint};
}

/** @param {Profile} profile @param {(item: number) => number} key @returns {Column} */
function amountColumn(profile, key) {
  return {title: profile.nanoseconds ? 'Self time' : 'Count', style: 'number minor', key,
    cell: (item) => amount(profile, key(item))};
}

/**
 * @param {Profile} profile @param {(item: number) => number} functionOf @param {string} style
 * @returns {Column}
 */
function functionColumn(profile, functionOf, style = '') {
  return {title: 'Function', style, key: (item) => profile.labels[functionOf(item)],
    tip: (item) => profile.functions[functionOf(item)],
    cell: (item) => element('span', 'name', profile.labels[functionOf(item)])};
}

/** @param {Float64Array} time @returns {Column} */
function timeColumn(time) {
  return {title: 'At', style: 'number', key: (item) => time[item], hint: 'From the first sample',
    cell: (item) => `${(time[item] / 1e6).toFixed(4)} s`};
}

/**
 * How a function's total divides among the tiers.
 * @param {Totals} totals @returns {Column}
 */
function tiersColumn({profile, frameTotal, functionTotal}) {
  const {frames, tiers} = profile;
  const firstFrame = new Int32Array(functionTotal.length);
  for (let frame = frames.count; frame--;) firstFrame[frames.fn[frame]] = frame;
  /** @param {number} fn */
  const sharesOf = (fn) => {
    const shares = tiers.map(() => 0);
    for (let frame = firstFrame[fn]; frames.fn[frame] === fn; frame++) {
      shares[frames.tier[frame]] += frameTotal[frame] / functionTotal[fn];
    }
    return shares;
  };
  /** @param {number} fn */
  const key = (fn) => tierWords(profile, sharesOf(fn));
  /** @param {number} share @param {number} tier */
  const stripe = (share, tier) => {
    const made = element('span', '');
    made.style.background = tiers[tier].colour;
    made.style.width = `${100 * share}%`;
    return made;
  };
  return {title: 'Tiers', style: 'tiers minor', key, cell: (fn) =>
    element('span', 'quiet', element('span', 'mix', ...sharesOf(fn).map(stripe)), key(fn))};
}

/**
 * The functions, or the runtime's work. That would push the hottest functions out of view, so it is
 * listed among them only for a search.
 * @param {Totals} totals @param {boolean} ofWork @param {boolean} searching @returns {List}
 */
function functionList(totals, ofWork, searching) {
  const {profile, functionSelf, functionTotal} = totals;
  /** @param {number} fn */
  const belongs = (fn) => profile.frames.work.has(fn) ? ofWork || searching : !ofWork;
  return {
    columns: [
      shareColumn('Self', totals, (fn) => functionSelf[fn], 'In its own code, inlined or not'),
      shareColumn('Total', totals, (fn) => functionTotal[fn], 'In it and in what it calls'),
      amountColumn(profile, (fn) => functionSelf[fn]),
      functionColumn(profile, (fn) => fn),
      tiersColumn(totals)],
    items: [...functionTotal.keys()].filter((fn) => functionTotal[fn] && belongs(fn)),
    functionOf: (fn) => fn,
    order: {title: 'Self', direction: 'descending'},
    whenEmpty: 'No function here has samples.',
  };
}

/**
 * @param {string} title @param {string} style @param {Comparison} comparison
 * @param {(fn: number) => number[]} weights @returns {Column}
 */
function deltaColumn(title, style, comparison, weights) {
  return {title, style, signed: true,
    hint: 'Sorts by the size of the change, then with the rises first, then with the falls first',
    key: (fn) => comparison.delta(weights(fn)), cell: (fn) => comparison.deltaText(weights(fn))};
}

/**
 * @param {string} what @param {Comparison} comparison @param {(fn: number) => number[]} weights
 * @returns {Column[]}
 */
function sideColumns(what, comparison, weights) {
  return ['Before', 'After'].map((title, side) => ({
    title, style: 'number', hint: `${what}, in ${comparison.profile.sides[side]}`,
    key: (fn) => weights(fn)[side], cell: (fn) => comparison.value(side, weights(fn)[side])}));
}

/** @param {Totals[]} sides @param {Comparison} comparison @returns {List} */
function changeList(sides, comparison) {
  /** @param {number} fn */
  const selves = (fn) => sides.map((side) => side.functionSelf[fn]);
  /** @param {number} fn */
  const totals = (fn) => sides.map((side) => side.functionTotal[fn]);
  return {
    columns: [...sideColumns('Self', comparison, selves),
      deltaColumn('Δ self', 'number', comparison, selves),
      deltaColumn('Δ total', 'number minor', comparison, totals),
      functionColumn(comparison.profile, (fn) => fn)],
    items: [...comparison.profile.functions.keys()].filter((fn) => totals(fn).some(Boolean)),
    functionOf: (fn) => fn,
    order: {title: 'Δ self', direction: 'size'},
    whenEmpty: 'No function here has samples.',
  };
}

/**
 * The direct callers or callees of `subject`, with the weight of the calls between the two.
 * @param {Totals[]} sides @param {Comparison | null} comparison
 * @param {number} subject @param {boolean} callers @returns {List}
 */
function callList(sides, comparison, subject, callers) {
  const [{profile, functionTotal}] = sides;
  const calls = sides.map((side) => side.calls(subject, callers));
  /** @param {number} fn */
  const weights = (fn) => calls.map((side) => side[fn]);
  /** @param {number} fn */
  const key = (fn) => calls[0][fn];
  /** @type {Column[]} */
  const figures = comparison ?
    [...sideColumns('In these calls', comparison, weights),
      deltaColumn('Δ', 'number', comparison, weights)] :
    [shareColumn('In calls', sides[0], key, 'In the calls between the two functions'),
      {title: 'Part', style: 'number', key, hint: `Of the total of ${profile.labels[subject]}`,
        cell: (fn) => percent(key(fn), functionTotal[subject])},
      {...amountColumn(profile, key), title: profile.nanoseconds ? 'Time' : 'Count'}];
  const relation = callers ? 'Callers' : 'Callees';
  return {
    columns: [...figures, {...functionColumn(profile, (fn) => fn),
      heading: subject < 0 ? relation : `${relation} of ${profile.labels[subject]}`}],
    items: [...profile.functions.keys()].filter((fn) => weights(fn).some(Boolean)),
    functionOf: (fn) => fn,
    order: comparison ? {title: 'Δ', direction: 'size'} :
      {title: 'In calls', direction: 'descending'},
    whenEmpty: `No sample here shows ${callers ? 'a caller' : 'a callee'} of this function.`,
  };
}

/** @param {Totals} totals @returns {List} */
function lineList(totals) {
  const {profile, profile: {lines, names}} = totals;
  const weights = totals.lineSelf();
  /** @param {number} line */
  const weightOf = (line) => weights[line + 1];
  /** @param {number} line */
  const functionOf = (line) => lines[line][0];
  /** @param {number} line */
  const path = (line) => names[lines[line][2]];
  /** @param {number} line */
  const position = (line) => `${path(line)}:${lines[line][1]}`;
  /** @param {number} line */
  const fileName = (line) => path(line).split('/').pop() || '';
  /** @type {Column} */
  const source = {title: 'Source', style: 'source', key: (line) => lines[line][3],
    cell: (line) => element('span', 'name', lines[line][3])};
  return {
    columns: [
      shareColumn('Self', totals, weightOf, 'On this line, wherever it was inlined'),
      amountColumn(profile, weightOf),
      {title: 'Line', style: '', tip: position,
        key: (line) => [fileName(line), path(line), String(lines[line][1]).padStart(10)]
          .join('\0'),
        cell: (line) => element('span', 'name', `${fileName(line)}:${lines[line][1]}`)},
      functionColumn(profile, functionOf, 'minor'),
      ...lines.some((line) => line[3]) ? [source] : []],
    items: [...lines.keys()].filter(weightOf),
    functionOf,
    order: {title: 'Self', direction: 'descending'},
    whenEmpty: 'No sample here has a known source line.',
  };
}

/** @param {Profile} profile @param {Scope} scope @returns {List} */
function compilationList(profile, scope) {
  const {compilations: {frame, time, size}, frames, tiers} = profile;
  /** @param {number} item */
  const functionOf = (item) => frames.fn[frame[item]];
  /** @param {number} item */
  const tierOf = (item) => tiers[frames.tier[frame[item]]];
  return {
    columns: [
      timeColumn(time),
      {title: 'Bytes', style: 'number minor', key: (item) => size[item]},
      {title: 'Tier', style: 'tier', key: (item) => tierOf(item).name,
        cell: (item) => element('span', '', swatch(tierOf(item).colour), tierOf(item).name)},
      functionColumn(profile, functionOf)],
    items: compilationsIn(profile, scope),
    functionOf,
    order: {title: 'At', direction: 'ascending'},
    whenEmpty: 'Nothing was compiled here.',
  };
}
