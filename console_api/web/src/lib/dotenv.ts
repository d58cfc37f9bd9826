/** Reads the text of a .env file with the dotenv library, and names the lines that it would skip in silence. */

import { parse } from "dotenv";

export interface Dotenv {
  variables: [name: string, value: string][];
  /** A sentence for each line that gave no variable. It never quotes the line, which may hold a secret. */
  skipped: string[];
}

const OPENING_QUOTE = /^\s*(?:export\s+)?[\w.-]+(?:\s*=|:\s)\s*(["'`])(.*)/;
/** Stands in for a `#` while the library reads a line. */
const HASH = "\u0000";

/** How many lines the assignment at `first` takes. Undefined if it opens a quote that nothing closes. */
function lengthOf(lines: string[], first: number): number | undefined {
  const [, quote, rest = ""] = lines[first]?.match(OPENING_QUOTE) ?? [];
  if (!quote) return 1;
  const closing = new RegExp(String.raw`^(?:\\${quote}|[^${quote}])*${quote}\s*(?:#.*)?$`);
  const hasQuote = (line: string) => line.replaceAll(`\\${quote}`, "").includes(quote);
  if (hasQuote(rest) || closing.test(rest)) return 1;
  const last = lines.findIndex((line, index) => index > first && hasQuote(line));
  return last >= 0 && closing.test(lines[last] ?? "") ? last - first + 1 : undefined;
}

function readAssignment(text: string): [name: string, value: string] | undefined {
  // The library would cut a password at its `#`. Shells, Compose and python-dotenv need a space before a comment.
  const masked = OPENING_QUOTE.test(text) ? text : text.replace(/(?<=\S)#/g, HASH);
  const [found] = Object.entries(parse(masked));
  return found && [found[0], found[1].replaceAll(HASH, "#")];
}

export function readDotenv(text: string): Dotenv {
  const lines = text.split(/\r\n?|\n/);
  const found = new Map<string, { value: string; line: number }>();
  const skipped: [line: number, reason: string][] = [];
  for (let at = 0, length: number | undefined; at < lines.length; at += length ?? 1) {
    length = lengthOf(lines, at);
    if (/^\s*(#|$)/.test(lines[at] ?? "")) continue;
    const line = at + 1;
    const assignment = length && readAssignment(lines.slice(at, at + length).join("\n"));
    if (!assignment) {
      skipped.push([line, length ? "is not NAME=value" : "opens a quote that is never closed"]);
      continue;
    }
    const [name, value] = assignment;
    const earlier = found.get(name);
    if (earlier) skipped.push([earlier.line, `sets ${name}, which line ${line} sets again`]);
    found.set(name, { value, line });
  }
  return {
    variables: [...found].map(([name, { value }]) => [name, value]),
    skipped: skipped.sort(([a], [b]) => a - b).map(([line, reason]) => `Line ${line} ${reason}.`),
  };
}

/** The variables of a .env file, in order. */
export const parseDotenv = (text: string) => readDotenv(text).variables;
