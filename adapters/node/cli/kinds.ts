import type { Command } from "commander";
import { closest } from "fastest-levenshtein";
import { KINDS, pluralOf } from "../../../core/index.ts";
import type { Ref } from "../../api/resources/storage.ts";

const KNOWN = [...KINDS].flatMap(([group, kinds]) =>
  [...kinds].map(([kind, { clusterWide, shortName }]) => {
    const names = [kind.toLowerCase(), pluralOf(kind), ...(shortName ? [shortName] : [])];
    return { group, kind, clusterWide, names };
  }),
);

/** As kubectl prints it. */
export const nameOf = ({ kind, group, name }: Ref): string => `${kind.toLowerCase()}${group && `.${group}`}/${name}`;

/** Reads a kind as kubectl does. The group stays empty if two have that kind. */
function kindOf(command: Command, typed: string): Pick<Ref, "kind" | "group"> & { readonly clusterWide?: boolean } {
  const [, name = "", group = ""] = /^([^.]*)(?:\.v\d\w*(?=\.|$))?\.?(.*)$/s.exec(typed.toLowerCase()) ?? [];
  const [first, second] = KNOWN.filter((known) => known.names.includes(name) && known.group.startsWith(group));
  if (first) return second ? { ...first, group: "" } : first;
  // A mesh may hold kinds that are newer than this program.
  if (group && /^[A-Z]/.test(typed)) return { kind: typed.slice(0, name.length), group };
  const near = closest(
    name,
    KNOWN.flatMap(({ names }) => names),
  );
  return command.error(`error: there is no kind ${JSON.stringify(typed)}; did you mean ${near}?`);
}

/** The command's arguments, as `KIND [NAME...]` or `KIND/NAME...`. A kind alone has an empty name. */
export function refsOf(command: Command, namespace: string): Ref[] {
  const [first, ...rest] = command.args;
  if (first === undefined) return [];
  const refOf = (typed: string, name: string): Ref => {
    const { kind, group, clusterWide } = kindOf(command, typed);
    return { kind, group, namespace: clusterWide ? "" : namespace, name };
  };
  if (command.args.length === 1 && !first.includes("/")) return [refOf(first, "")];
  return (first.includes("/") ? command.args : rest.map((name) => `${first}/${name}`)).map((text) => {
    const [, typed, name] = /^([^/]+)\/([^/]+)$/.exec(text) ?? [];
    return typed && name ? refOf(typed, name) : command.error("error: give KIND NAME or KIND/NAME, and -n NAMESPACE");
  });
}
