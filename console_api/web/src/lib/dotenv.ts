/** Parses the text of a .env file. */

const ASSIGNMENT =
  /^[ \t\uFEFF]*(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*=[ \t]*(?:"((?:[^"\\]|\\[\s\S])*)"|'([^']*)'|(.*))/gm;
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", '"': '"', "\\": "\\" };

/** The variables of a .env file, in order. Comments and other lines are skipped. */
export function parseDotenv(text: string): [name: string, value: string][] {
  return [...text.replaceAll("\r\n", "\n").matchAll(ASSIGNMENT)].map(([, name = "", double, single, bare = ""]) => [
    name,
    double?.replace(/\\(.)/g, (whole, letter) => ESCAPES[letter] ?? whole) ??
      single ??
      bare.replace(/\s+#.*/, "").trim(),
  ]);
}
