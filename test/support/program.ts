/** The command line, as bundle.ts built it for this run. */
export const LUFF = [process.execPath, process.env.LUFF_TEST_PROGRAM!];
