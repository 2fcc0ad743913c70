/** The text of one YAML document or JSON value. The items of a List share one. */
export interface Passage {
  readonly text: string;
  /** The line of its file on which `text` starts. */
  readonly line: number;
}

/** The keys and indexes that lead to a field. */
export type Path = readonly (string | number)[];

/** One resource, parsed but not yet checked. `{ value }` is enough. */
export interface Document {
  readonly value: unknown;
  readonly file?: string;
  /** For a resource that names none. Absent, `default`. */
  readonly namespace?: string;
  /** The other cluster that it comes from. Equal names in two clusters are two resources. */
  readonly cluster?: string;
  /** The value is a MeshConfig with no resource around it. */
  readonly bareMeshConfig?: boolean;
  /** It comes from a cluster, whose follower applies `discoverySelectors`. */
  readonly discovered?: boolean;
  /** The value is a Secret whose data was not read. It is taken to hold whatever it is named for. */
  readonly withheld?: boolean;
  readonly passage?: Passage;
  /** Where the value is within its passage, for an item of a List. */
  readonly within?: Path;
}
