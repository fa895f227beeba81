// A Node program to profile: it makes up orders, sends them through JSON, and sums them up.
'use strict';

const CITIES = ['Lagos', 'Lima', 'Oslo', 'Osaka', 'Perth', 'Pune', 'Quito', 'Tunis'];
let seed = 1;

function random(limit) {
  seed = (Math.imul(seed, 1103515245) + 12345) >>> 0;
  return (seed >>> 8) % limit;
}

function makeOrder(id) {
  const items = [];
  for (let count = 1 + random(6); count; count--) {
    items.push({code: `P-${random(9000)}`, cents: 99 + random(20000), count: 1 + random(4)});
  }
  return {id, city: CITIES[random(CITIES.length)], items};
}

function checksum(text) {
  let sum = 0;
  for (let i = 0; i < text.length; i++) sum = (sum * 31 + text.charCodeAt(i)) | 0;
  return sum;
}

function send(orders) {
  const body = JSON.stringify(orders);
  return {body, sum: checksum(body)};
}

function receive({body, sum}) {
  if (checksum(body) !== sum) throw new Error('damaged');
  return JSON.parse(body);
}

function priceOf(order) {
  return order.items.reduce((sum, item) => sum + item.cents * item.count, 0);
}

function isValid(order) {
  return order.items.every((item) => /^P-\d{1,4}$/.test(item.code));
}

function byPrice(a, b) {
  return priceOf(b) - priceOf(a);
}

function summarise(orders) {
  const sums = new Map();
  for (const order of orders.filter(isValid).sort(byPrice)) {
    sums.set(order.city, (sums.get(order.city) || 0) + priceOf(order));
  }
  return sums;
}

function handleBatch(size) {
  const orders = [];
  for (let id = 0; id < size; id++) orders.push(makeOrder(id));
  return summarise(receive(send(orders)));
}

function main(batches) {
  for (; batches; batches--) handleBatch(500);
}

// From a timer, so that the module loader's frames are not under everything.
setImmediate(main, Number(process.argv[2]) || 150);
