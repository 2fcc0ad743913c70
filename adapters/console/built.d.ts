/** `scripts/console.ts` writes this module. */
export const FILES: Readonly<Record<string, string>>;
/** A hash of all the files. */
export const VERSION: string;
