// What browsers have and TypeScript 4.8 does not know.

declare var DecompressionStream: {
  new (format: 'deflate'): ReadableWritablePair<Uint8Array, Uint8Array>;
};

interface Uint8ArrayConstructor {
  fromBase64?: (digits: string) => Uint8Array;
}
