// Known chain: main -> level1 -> level2 -> hot_leaf. The types have no code, so the emitted script
// has the loop on other lines than 12 to 15.
interface Result {
  value: number;
}
type Unused = {
  name: string;
};

function hot_leaf(n: number): number {
  let x = 1;
  for (let i = 0; i < n; i++) {
    x = (Math.imul(x, 1103515245) + 12345) | 0;
    x ^= x >>> 7;
  }
  return x;
}
function level2(n: number): number { return hot_leaf(n) + 1; }
function level1(n: number): number { return level2(n) + 1; }
function main(count: number): Result {
  let value = 0;
  for (let i = 0; i < count; i++) value ^= level1(4000000);
  return { value };
}
console.log(main(100).value);
