/** Validates and suggests names for functions and triggers. */

const MAX_LENGTH = 57;

/** A sentence that names the first few characters that `refused`, a global pattern, finds. Empty if it finds none. */
export function unwantedCharacters(text: string, refused: RegExp): string {
  const named = [...new Set(text.match(refused))].slice(0, 5).map((character) => {
    const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
    return /[ -~]/.test(character) ? `“${character}”` : `“${character}” (U+${code})`;
  });
  return named.length ? ` It cannot hold ${named.join(", ")}.` : "";
}

/** What is wrong with a name for a function or a trigger, if anything. */
export function nameProblem(name: string, taken: readonly string[] = []): string | undefined {
  const unwanted = unwantedCharacters(name, /[^a-z0-9-]/gu);
  if (unwanted) return `Use lowercase letters, digits and hyphens only.${unwanted}`;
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
