const REMEMBERED = 32;

/** Gives one string for equal ones that keep coming, so that their holders share it. For public text only. */
export function interner(): (text: string) => string {
  const recent = new Map<string, string>();
  return (text) => {
    const known = recent.get(text) ?? text;
    recent.delete(known);
    recent.set(known, known);
    if (recent.size > REMEMBERED) recent.delete(recent.keys().next().value!);
    return known;
  };
}
