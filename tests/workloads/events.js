// Collects often, and is deoptimised in known ways, in the main thread and in a worker. Run it with
// --allow-natives-syntax and --expose-gc. Its argument is the number of arrays that it allocates.
'use strict';

const {Worker, isMainThread} = require('worker_threads');

// Natives are no JavaScript, so linters would refuse them in this file.
const prepare = new Function('f', '%PrepareFunctionForOptimization(f)');
const optimise = new Function('f', '%OptimizeFunctionOnNextCall(f)');
const discard = new Function('f', '%DeoptimizeFunction(f)');
const keepApart = new Function('f', '%NeverOptimizeFunction(f)');

function heat(f, argument) {
  prepare(f);
  for (let i = 0; i < 3; i++) f(argument);
  optimise(f);
  f(argument);
}

function width(box) {
  return box.width; // wrong map
}

function area(box) {
  return width(box) * 2;
}

function next(number) {
  return number + 1; // not a Smi
}

function maybeDiscard(does) {
  if (does) discard(caller);
}

function caller(does) {
  maybeDiscard(does); // lazy
  return 1;
}

prepare(width);
heat(area, {width: 1});
area({height: 2, width: 1});
heat(next, 1);
next('one');
keepApart(maybeDiscard);
heat(caller, false);
caller(true);

if (isMainThread) {
  for (let i = 0; i < Number(process.argv[2]); i++) global.kept = new Array(1000).fill(i);
  global.gc();
  new Worker(__filename);
}
