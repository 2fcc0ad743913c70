export type Labels = Readonly<Record<string, string>>;

/** Whether `labels` has every pair of `selector`. An empty selector matches everything. */
export function matches(selector: Labels, labels: Labels): boolean {
  for (const key in selector) if (selector[key] !== labels[key]) return false;
  return true;
}

/** Each label as `key=value`, sorted. */
export const labelPairs = (labels: Labels): string[] =>
  Object.keys(labels)
    .map((key) => `${key}=${labels[key]}`)
    .toSorted();

/** Equal selectors give equal text. */
export const selectorText = (selector: Labels): string => labelPairs(selector).join(",");

interface Requirement {
  readonly key: string;
  readonly operator: "In" | "NotIn" | "Exists" | "DoesNotExist";
  readonly values?: readonly string[];
}

/** Kubernetes' selector, all of whose parts must hold. */
export interface LabelSelector {
  readonly matchLabels?: Labels;
  readonly matchExpressions?: readonly Requirement[];
}

function meets({ key, operator, values }: Requirement, labels: Labels): boolean {
  const found = Object.hasOwn(labels, key) && (!values?.length || values.includes(labels[key]!));
  return found === (operator === "In" || operator === "Exists");
}

export const selects = ({ matchLabels = {}, matchExpressions = [] }: LabelSelector, labels: Labels): boolean =>
  matches(matchLabels, labels) && matchExpressions.every((each) => meets(each, labels));
