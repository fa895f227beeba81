// Decodes the profile that page_data.c embedded in the page.
'use strict';

/**
 * @typedef {{pid: number, tid: number, name: string, pool: string, process: string}} Thread
 *
 * @typedef {object} Heading
 * @property {string} title
 * @property {string} event
 * @property {boolean} nanoseconds  whether weights are times
 * @property {boolean} hasStacks
 * @property {number} lost
 * @property {string[]} sides  the names of two recordings that are compared, or none
 * @property {Thread[]} threads
 * @property {string} firstView  the view in which the page opens
 * @property {string} firstMeasure
 * @property {string} idle  says which threads and time were left out, or is ''
 * @property {{name: string, colour: string}[]} waits  running, then each kind of wait; empty unless
 *   the event is wall time or waiting
 * @property {{name: string, colour: string}[]} eventKinds  of the runtime's events
 * @property {string[]} eventTexts  their names, functions and details
 * @property {string[]} names  of functions and files
 * @property {Record<string, ViewHeading>} views  "program" and "machine"
 *
 * @typedef {object} ViewHeading
 * @property {{name: string, colour: string}[]} tiers  and the runtime's kinds of work
 * @property {[number, number, number, string][]} lines  function, line, file's name and text
 *
 * @typedef {Awaited<ReturnType<typeof loadRecording>>} Recording  what the views share
 * @typedef {ReturnType<typeof readProfile>} Profile  the recording in one view
 *
 * @typedef {{count: number, frame: Int32Array, parent: Int32Array, end: Int32Array,
 *   copies: Int32Array}} Nodes  see readNodes()
 * @typedef {{nodes: Nodes, stacks: {node: Int32Array}}} Tree
 */

/** The codes in a table of nodes. */
const NODE_CODES = {copy: 0, seek: 1, new: 2};

/** @param {string} digits */
function fromBase64(digits) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(digits);
  const text = atob(digits);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

class Numbers {
  /** @param {Uint8Array} bytes @param {number} rows */
  constructor(bytes, rows) {
    this.bytes = bytes;
    this.rows = rows;
    this.at = 0;
  }

  /** @param {HTMLDataElement} packed */
  static async unpack(packed) {
    const deflated = fromBase64(packed.value);
    const source = new ReadableStream({start(controller) {
      controller.enqueue(deflated);
      controller.close();
    }});
    const stream = source.pipeThrough(new DecompressionStream('deflate'));
    const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
    return new Numbers(bytes, Number(packed.dataset.rows));
  }

  next() {
    let byte = this.bytes[this.at++];
    let value = byte & 127;
    for (let scale = 128; byte & 128; scale *= 128) {
      byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
    }
    return value;
  }

  change() {
    const value = this.next();
    return value & 1 ? -(value + 1) / 2 : value / 2;
  }
}

/**
 * A frame is a function in one tier, inlined or not. `work` holds the "functions" that stand for
 * the runtime's work, such as [GC]. `names` has, by function, an index of the recording's names.
 * @param {Numbers} numbers
 */
function readFrames(numbers) {
  const count = numbers.rows;
  const fn = new Int32Array(count), tier = new Uint8Array(count), inlined = new Uint8Array(count);
  const work = new Set();
  const names = [];
  for (let i = 0, name = 0; i < count; i++) {
    const change = numbers.change();
    if (change || !i) names.push(name += change);
    fn[i] = names.length - 1;
    tier[i] = numbers.next();
    inlined[i] = numbers.next();
    if (numbers.next()) work.add(fn[i]);
  }
  return {count, fn, tier, inlined, work, names};
}

/**
 * The call tree. Node 0 is the root, and a node's descendants follow it, up to its `end`.
 *
 * A node is given by how many calls return before it, and by its frame. The program view may copy
 * both from a node of the machine view; `copies` then has, by that node, its last copy.
 * @param {Numbers} numbers @param {Nodes | null} machine
 * @param {Int32Array} sameFrames  by frame of the machine view: the program view's equal one
 * @returns {Nodes}
 */
function readNodes(numbers, machine, sameFrames) {
  const count = numbers.rows + 1;
  const frame = new Int32Array(count), parent = new Int32Array(count);
  const end = new Int32Array(count).fill(count);
  const copies = new Int32Array(machine ? machine.count : 0);
  for (let i = 1, original = 1; i < count; i++) {
    let code = numbers.next(), returns = 0, above = i - 1;
    for (; code === NODE_CODES.seek; code = numbers.next()) original += numbers.change();
    if (machine && code === NODE_CODES.copy) {
      const caller = machine.parent[original];
      for (let node = original - 1; node !== caller; node = machine.parent[node]) returns++;
      frame[i] = sameFrames[machine.frame[original]];
      copies[original++] = i;
    } else {
      returns = code - NODE_CODES.new;
      frame[i] = numbers.next();
    }
    for (; returns > 0; returns--) {
      end[above] = i;
      above = parent[above];
    }
    parent[i] = above;
  }
  return {count, frame, parent, end, copies};
}

/**
 * A table of one column, in which each number is given as a change.
 * @param {Numbers} numbers
 */
function readChanges(numbers) {
  let value = 0;
  return Int32Array.from({length: numbers.rows}, () => value += numbers.change());
}

/**
 * The distinct stacks. `cut` is 1 for a stack that lacks some of its callers. `wait` is an index
 * of the recording's `waits`.
 * @param {Numbers} numbers @param {ReturnType<typeof readSamples>} timed
 */
function readStacks(numbers, timed) {
  const count = numbers.rows;
  const thread = new Int32Array(count), cut = new Uint8Array(count), wait = new Uint8Array(count);
  const samples = new Float64Array(count), weight = new Float64Array(count);
  for (let i = 0; i < count; i++) {
    thread[i] = numbers.next();
    const flags = numbers.next();
    cut[i] = flags & 1;
    wait[i] = flags >> 1;
    if (timed.count) continue;
    samples[i] = numbers.next();
    weight[i] = numbers.next();
  }
  for (let i = 0; i < timed.count; i++) {
    samples[timed.stack[i]]++;
    weight[timed.stack[i]] += timed.weight[i];
  }
  return {count, thread, cut, wait, samples, weight};
}

/**
 * Replaces each 0 in `nodes` by the copy of the original with the same index.
 * @param {Int32Array} nodes @param {Int32Array} originals @param {Int32Array} copies
 */
function fillInCopies(nodes, originals, copies) {
  for (let i = 0; i < nodes.length; i++) if (!nodes[i]) nodes[i] = copies[originals[i]];
}

/**
 * Where each stack ends in one view. `line` is 1 more than an index of the view's `lines`, or 0 if
 * unknown. `tier` is what the stack counts as in the legend and the timeline.
 * @param {Numbers} numbers @param {number} frames  how many there are
 * @param {Nodes} nodes @param {Tree | null} machine
 */
function readLeaves(numbers, frames, nodes, machine) {
  const node = new Int32Array(numbers.rows), line = new Int32Array(numbers.rows);
  const tier = new Uint8Array(numbers.rows);
  // Short loops wait less for memory than one would. Until the last, `line` is 1 too high,
  // or 0 where line and tier are those of the previous stack that ends in the same frame.
  for (let i = 0; i < node.length; i++) {
    node[i] = numbers.next();
    line[i] = numbers.next();
    if (line[i]) tier[i] = numbers.next();
  }
  if (machine) fillInCopies(node, machine.stacks.node, nodes.copies);
  const frame = node.map((one) => nodes.frame[one]);
  const lastLine = new Int32Array(frames), lastTier = new Uint8Array(frames);
  for (let i = 0; i < node.length; i++) {
    if (line[i]) {
      lastLine[frame[i]] = line[i] - 1;
      lastTier[frame[i]] = tier[i];
    }
    line[i] = lastLine[frame[i]];
    tier[i] = lastTier[frame[i]];
  }
  return {node, line, tier};
}

/**
 * The individual samples. Times are in microseconds from the first.
 * @param {Numbers} numbers
 */
function readSamples(numbers) {
  const count = numbers.rows;
  const stack = new Int32Array(count);
  const time = new Float64Array(count), weight = new Float64Array(count);
  let duration = 0;
  for (let i = 0, unseen = 0; i < count; i++) {
    stack[i] = (numbers.next() || ++unseen) - 1;
    time[i] = (i ? time[i - 1] : 0) + numbers.change();
    weight[i] = (i ? weight[i - 1] : 0) + numbers.change();
    duration = Math.max(duration, time[i]);
  }
  return {count, stack, time, weight, duration};
}

/** @param {Numbers} numbers */
function readCompilations(numbers) {
  const count = numbers.rows;
  const frame = new Int32Array(count), pid = new Uint32Array(count);
  const time = new Float64Array(count), size = new Float64Array(count);
  for (let i = 0; i < count; i++) {
    frame[i] = numbers.next();
    time[i] = (i ? time[i - 1] : 0) + numbers.change();
    pid[i] = numbers.next();
    size[i] = numbers.next();
  }
  return {count, frame, time, pid, size};
}

async function loadRecording() {
  /** @type {Heading} */
  const heading = JSON.parse(byId('data').textContent || '');
  /** @type {Record<string, Numbers>} */
  const tables = {};
  await Promise.all(Array.from(document.querySelectorAll('data'), async (packed) => {
    tables[packed.dataset.table || ''] = await Numbers.unpack(packed);
  }));
  const samples = readSamples(tables['samples']);
  const nameLabels = new TextDecoder().decode(tables['labels'].bytes).split('\n');
  const stacks = readStacks(tables['stacks'], samples);
  for (let i = 0; heading.waits.length && i < samples.count; i++) {
    if (!stacks.wait[samples.stack[i]]) continue;
    const end = Math.ceil(samples.time[i] + samples.weight[i] / 1000);
    samples.duration = Math.max(samples.duration, end);
  }
  return {...heading, tables, samples, nameLabels, stacks, events: readEvents(tables['events']),
    sameFrames: readChanges(tables['same-frames'])};
}

/**
 * Decodes a view. This consumes the view's tables, so call it once for each.
 * @param {Recording} recording @param {string} view
 * @param {Tree | null} machine  the machine view, if `view` is the program view
 */
function readProfile(recording, view, machine) {
  const {names, nameLabels, sameFrames} = recording, {tiers, lines} = recording.views[view];
  /** @param {string} name */
  const table = (name) => recording.tables[`${view}-${name}`];
  const frames = readFrames(table('frames'));
  const nodes = readNodes(table('nodes'), machine && machine.nodes, sameFrames);
  return {
    ...recording, tiers, lines, frames, nodes,
    functions: frames.names.map((name) => names[name]),
    labels: frames.names.map((name) => nameLabels[name] || names[name]),
    stacks: {...recording.stacks, ...readLeaves(table('leaves'), frames.count, nodes, machine)},
    compilations: readCompilations(table('compilations')),
  };
}
