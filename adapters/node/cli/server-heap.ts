/** On a large machine V8 would grow its young generation to 128 MB at the first burst of work, and keep it. */
export const keepHeapSmall = (): void =>
  process.getBuiltinModule("node:v8").setFlagsFromString("--semi-space-growth-factor=1");
