import { type Failover, LOCALITY_LABELS, type LocalityPolicy, type Priority } from "../../model/locality.ts";
import { quote } from "../problem.ts";
import { flag, integer, MAX_UINT32, text, textThatIs } from "../schema/scalars.ts";
import { atMostOne, type Fields, fields, listOf, mapOf, type Refuse, required, ruled } from "../schema/structure.ts";

const region = textThatIs('a region, with no "/" or "*"', (name) => !/[/*]/.test(name));

const failoverFields = {
  enabled: flag,
  failover: listOf(
    ruled(fields({ from: region, to: region }), ({ from = "", to = "" }, refuse) => {
      if (from === to) refuse("must differ from the region that it fails over from", "to");
    }),
  ),
  failoverPriority: listOf(text),
};

type FailoverFields = Fields<typeof failoverFields>;

function refuseLocalityLabels({ failoverPriority = [] }: FailoverFields, why: string, refuse: Refuse): void {
  failoverPriority.forEach((label, index) => {
    if (LOCALITY_LABELS.includes(label)) refuse(`cannot be ${quote(label)} ${why}`, "failoverPriority", index);
  });
}

const localityPattern = textThatIs(
  'a locality such as "region/zone/subzone", which may end early or in "*"',
  (pattern) => pattern.split("/", 3).every(Boolean) && !pattern.slice(0, -1).includes("*"),
);

/** The index of each pattern that an earlier one leaves nothing for. An earlier, narrower one is fine before a `*`. */
function shadowed(patterns: readonly string[]): number[] {
  const [whole, entered] = [new Set<string>(), new Set<string>()];
  return patterns.flatMap((pattern, index) => {
    const parts = pattern.split("/", 3);
    const prefixes = ["", ...parts.map((_, depth) => parts.slice(0, depth + 1).join("/"))];
    const clashes = entered.has(prefixes.at(-1)!) || prefixes.some((prefix) => whole.has(prefix));
    for (const prefix of prefixes) entered.add(prefix);
    whole.add(prefixes.at(parts.at(-1) === "*" ? -2 : -1)!);
    return clashes ? index : [];
  });
}

const OVERLAP = "overlaps a locality that is listed before it";

const distribution = ruled(
  fields({ from: required(localityPattern), to: mapOf(localityPattern, integer(1, 100)) }),
  ({ to = {} }, refuse) => {
    if (Object.values(to).reduce((sum, weight) => sum + weight, 0) !== 100) refuse("must add up to 100", "to");
    const patterns = Object.keys(to).toSorted();
    for (const index of shadowed(patterns)) refuse("overlaps another locality of this map", "to", patterns[index]!);
  },
);

const localityLbSetting = ruled(
  fields({ ...failoverFields, distribute: listOf(distribution) }),
  atMostOne("distribute", "failover"),
  (setting, refuse) => {
    if (setting.failover?.length) refuseLocalityLabels(setting, "beside failover", refuse);
    const sources = (setting.distribute ?? []).map(({ from }) => from);
    for (const index of shadowed(sources)) refuse(OVERLAP, "distribute", index, "from");
  },
);

const zoneAwareLbSetting = ruled(
  fields({ ...failoverFields, minClusterSize: integer(1, MAX_UINT32) }),
  (setting, refuse) => refuseLocalityLabels(setting, "here, where regions and zones always count", refuse),
);

/** DestinationRule and MeshConfig both have these. */
export const localitySettings = { localityLbSetting, zoneAwareLbSetting };

function toPriority(written: string): Priority {
  const [label = "", ...values] = written.split("=");
  return values.length === 1 ? { label, value: values[0] } : { label };
}

const toFailover = ({ failover = [], failoverPriority = [] }: FailoverFields): Failover => ({
  regions: failover.map(({ from = "", to = "" }) => ({ from, to })),
  priorities: failoverPriority.map(toPriority),
});

export function toLocalityPolicy(settings: Fields<typeof localitySettings>): LocalityPolicy | undefined {
  const { localityLbSetting: plain, zoneAwareLbSetting: aware } = settings;
  if (aware) {
    const { enabled = true, minClusterSize } = aware;
    return { type: "zone-aware", enabled, minClusterSize, ...toFailover(aware) };
  }
  if (!plain) return undefined;
  if (plain.enabled === false) return { type: "off" };
  if (!plain.distribute?.length) return { type: "failover", ...toFailover(plain) };
  return { type: "distribute", distributions: plain.distribute.map(({ from, to = {} }) => ({ from, to })) };
}
