import * as v from "valibot";
import { parseDuration } from "../../base/duration.ts";
import { advice, quote } from "../problem.ts";
import { describe, mustBe, type Schema } from "./structure.ts";
import { accepted, isNot, plainIf, plainTestOf, refused, runOn, walking } from "./walk.ts";

export const anything: Schema = plainIf(() => true, v.unknown());

/** A field that people put one level from where it goes, and that would otherwise pass as one Luff does not read. */
export const belongsIn = (place: string): Schema => v.never(`belongs in ${place}`);

export const flag: Schema<boolean> = plainIf((value) => typeof value === "boolean", v.boolean(mustBe("true or false")));

export const text: Schema<string> = plainIf(
  (value) => typeof value === "string",
  v.string(({ input }) => {
    const unquoted = typeof input === "number" || typeof input === "boolean";
    return `must be a string, not ${describe(input)}${unquoted ? "; put it in quotes" : ""}`;
  }),
);

/** A string that `fault` has nothing to say against. */
export const textUnless = (fault: (value: string) => string | undefined): Schema<string> =>
  walking(text, (dataset, survey) => {
    const { value } = dataset;
    if (typeof value !== "string") return runOn(text, dataset, survey);
    const message = fault(value);
    dataset.typed = true;
    return message === undefined ? dataset : refused(dataset, message, true);
  });

export const textThatIs = (what: string, test: (value: string) => boolean): Schema<string> =>
  plainIf(
    (value) => typeof value === "string" && test(value),
    textUnless((input) => (test(input) ? undefined : mustBe(what)({ input }))),
  );

/** Whatever stands here reaches every proxy that the resource applies to, even over plaintext. */
export const keyFile = textUnless((path) =>
  path.includes("-----BEGIN")
    ? "must be the path of a file; put the key in a Secret, and name that in credentialName"
    : undefined,
);

export const textUpTo = (max: number): Schema<string> =>
  textUnless(({ length }) => (length > max ? `must be at most ${max} characters long` : undefined));

/** A string that stands for a value. `parse` gives undefined for one that does not. */
export const parsed = <T>(what: string, parse: (value: string) => T | undefined): Schema<T> =>
  walking(anything, (dataset) => {
    const value = typeof dataset.value === "string" ? parse(dataset.value) : undefined;
    return value === undefined ? isNot(what, dataset) : accepted(dataset, value);
  });

const isUnset = (value: unknown): boolean => value === "" || value === 0 || value === undefined;

/** In protobuf and in Kubernetes, an empty string or a zero is the same as leaving the field out. */
export function orUnset<T>(schema: Schema<T>): Schema<T | undefined> {
  const isPlain = plainTestOf(schema);
  return plainIf(
    (value) => !isUnset(value) && isPlain(value),
    walking(anything, (dataset, survey) =>
      isUnset(dataset.value) ? accepted(dataset, undefined) : runOn(schema, dataset, survey),
    ),
  );
}

export const oneOf = <const T extends string>(...names: T[]): Schema<T> =>
  v.picklist(names, ({ input }) =>
    typeof input === "string"
      ? `unknown value ${quote(input)}; ${advice(input, names)}`
      : `must be one of ${names.join(", ")}, not ${describe(input)}`,
  );

/** A name from `meanings`, read as what it means. */
export function meaning<const T>(meanings: Readonly<Record<string, T>>): Schema<T> {
  return v.pipe(
    oneOf(...Object.keys(meanings)),
    v.transform((name) => meanings[name] as T),
  );
}

export function numberThatIs(what: string, test: (value: number) => boolean): Schema<number> {
  const holds = (value: unknown) => typeof value === "number" && test(value);
  return plainIf(holds, v.custom<number>(holds, mustBe(what)));
}

export const integer = (min: number, max: number): Schema<number> =>
  numberThatIs(`a whole number from ${min} to ${max}`, (n) => Number.isInteger(n) && n >= min && n <= max);

export const MAX_UINT32 = 2 ** 32 - 1;
export const uint32 = integer(0, MAX_UINT32);
export const count = integer(0, 2 ** 31 - 1);
export const portNumber = integer(1, 65_535);
export const percent = numberThatIs("a number from 0 to 100", (n) => n >= 0 && n <= 100);

/** A duration, read as milliseconds. */
export const durationThatIs = (what: string, test: (millis: number) => boolean): Schema<number> =>
  parsed(what, (value) => {
    const millis = parseDuration(value);
    return millis !== undefined && test(millis) ? millis : undefined;
  });

export const durationOrZero = durationThatIs('a duration in whole milliseconds, such as "2.5s"', Number.isInteger);

export const duration = durationThatIs(
  'a duration of 1ms or more in whole milliseconds, such as "2.5s"',
  (millis) => millis >= 1 && Number.isInteger(millis),
);

export const nonEmptyText = textUnless((value) => (value === "" ? "must not be empty" : undefined));
