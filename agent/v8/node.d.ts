// What the loader uses of Node. Debian ships @types/node only with its own Node.

declare const __dirname: string;

declare const process: {
  env: Record<string, string | undefined>;
  execArgv: string[];
  execPath: string;
  pid: number;
  version: string;
  versions: { modules: string; node: string };
};

declare function require(name: string): any;

declare module 'fs' {
  function existsSync(path: string): boolean;
  function writeSync(fd: number, text: string): number;
}

declare module 'path' {
  function join(...parts: string[]): string;
  function resolve(...parts: string[]): string;
}

declare module 'worker_threads' {
  /** Absent before Node 14.18. */
  const getEnvironmentData: ((key: string) => unknown) | undefined;
  function setEnvironmentData(key: string, value: unknown): void;
}
