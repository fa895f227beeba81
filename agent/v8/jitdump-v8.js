// SPDX-License-Identifier: MIT
// Makes Node describe its generated code in $JITDUMPDIR/jit-PID.dump, for perf and jitperf:
//     node -r /path/to/jitdump-v8.js app.js
// Whatever goes wrong here, the program runs.
'use strict';

const fs = require('fs');
const path = require('path');

/**
 * @typedef {object} Addon
 * @property {(interpretedFrames: boolean, cfi: boolean) => string | undefined} start
 *     Returns why the dump cannot be opened, if it cannot.
 */

/**
 * Every worker runs this file again, and inherits the mark from the thread that made it.
 * @param {string} problem
 */
function warnOnce(problem) {
  const hasWorkers = parseInt(process.versions.node, 10) >= 12;
  const threads = hasWorkers ? require('worker_threads') : undefined;
  const mark = 'jitdump-v8 has warned';

  if (threads && threads.getEnvironmentData) {
    if (threads.getEnvironmentData(mark)) return;
    threads.setEnvironmentData(mark, true);
  }
  try {
    fs.writeSync(2, `jitdump-v8: ${problem}; running without a dump\n`);
  } catch (error) {
    // Standard error is closed or full.
  }
}

/** @returns {Addon} */
function loadAddon() {
  const file = path.join(__dirname, `jitdump-v8-${process.versions.modules}.node`);

  if (!fs.existsSync(file)) {
    throw new Error(`Node ${process.version} needs ${file}, which ` +
                    `"make agent-v8 NODE=${process.execPath}" builds in jitperf's sources`);
  }
  return require(file);
}

/**
 * They take a change to V8's flags, which ends the process if those are frozen.
 * @returns {boolean}
 */
function wantsInterpretedFrames() {
  const flags = [...process.execArgv, ...(process.env.NODE_OPTIONS || '').split(' ')];
  const refusal = /^--(no-?interpreted.frames.native.stack|freeze.flags.after.init)$/;

  return !flags.some((flag) => refusal.test(flag));
}

/** @returns {boolean} */
function wantsCfi() {
  const method = process.env.JITDUMP_V8_UNWIND || 'cfi';

  if (method !== 'cfi' && method !== 'fp') {
    throw new Error(`JITDUMP_V8_UNWIND is "${method}", but must be "cfi" or "fp"`);
  }
  return method === 'cfi';
}

try {
  const cause = loadAddon().start(wantsInterpretedFrames(), wantsCfi());

  if (cause) {
    const dump = path.resolve(process.env.JITDUMPDIR || '', `jit-${process.pid}.dump`);

    warnOnce(`cannot create ${dump}: ${cause} (JITDUMPDIR sets the folder)`);
  }
} catch (error) {
  warnOnce(error instanceof Error ? error.message : String(error));
}
