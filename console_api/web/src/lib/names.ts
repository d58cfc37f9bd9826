/** Validates and suggests names for functions and triggers. */

const MAX_LENGTH = 57;

/** What is wrong with a name for a function or a trigger, if anything. */
export function nameProblem(name: string, taken: readonly string[] = []): string | undefined {
  if (/[^a-z0-9-]/.test(name)) return "Use lowercase letters, digits and hyphens only.";
  if (/^-|-$/.test(name)) return "Start and end with a letter or a digit.";
  if (name.length > MAX_LENGTH) return `Use at most ${MAX_LENGTH} characters.`;
  return taken.includes(name) ? "That name is taken." : undefined;
}

/** A valid, unused name that is close to `preferred`, which may be a file's name. */
export function freeName(preferred: string, taken: readonly string[]): string {
  const words = preferred
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-");
  const stem = words.slice(0, MAX_LENGTH - 5).replace(/^-|-$/g, "") || "function";
  let name = stem;
  for (let suffix = 2; taken.includes(name); suffix++) name = `${stem}-${suffix}`;
  return name;
}
