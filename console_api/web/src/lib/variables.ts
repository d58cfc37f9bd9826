/** Compares and merges sets of environment variables. */

export type Variables = Record<string, string>;

const mapOf = (variables: Variables) => new Map(Object.entries(variables));

/** The names that were added, removed or given another value. */
export function changedNames(before: Variables, after: Variables): string[] {
  const [old, current] = [mapOf(before), mapOf(after)];
  return [...new Set([...old.keys(), ...current.keys()])].filter((name) => old.get(name) !== current.get(name));
}

/** `theirs`, with the changes that lead from `base` to `mine`. */
export function mergeVariables(base: Variables, mine: Variables, theirs: Variables): Variables {
  const [wanted, merged] = [mapOf(mine), mapOf(theirs)];
  for (const name of changedNames(base, mine)) {
    const value = wanted.get(name);
    if (value === undefined) merged.delete(name);
    else merged.set(name, value);
  }
  return Object.fromEntries(merged);
}
