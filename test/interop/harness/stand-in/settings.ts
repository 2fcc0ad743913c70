import assert from "node:assert/strict";

/** The stand-in reads the variables that ztunnel does. */
export const setting = (name: string): string => process.env[name] ?? assert.fail(`${name} is not set`);

export const log = (msg: string, fields: object): void => console.error(JSON.stringify({ msg, ...fields }));
