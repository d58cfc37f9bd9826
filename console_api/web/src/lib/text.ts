/** Helpers for source text, Markdown and JSON. */

/** `text`, whose lines end in LF, with the endings that those lines have in `old`. A new line gets the commonest. */
export function withLineEndingsOf(old: string, text: string): string {
  if (!old.includes("\r")) return text;
  const endings: string[] = old.match(/\r\n?|\n/g) ?? [];
  const count = (ending: string) => endings.filter((each) => each === ending).length;
  const [usual = "\n"] = ["\r\n", "\n", "\r"].sort((a, b) => count(b) - count(a));
  const [before, lines] = [old.split(/\r\n?|\n/), text.split("\n")];
  const added = lines.length - before.length;
  let first = 0;
  while (first < lines.length && lines[first] === before[first]) first++;
  let last = lines.length - 1;
  while (last > first && lines[last] === before[last - added]) last--;
  const endingAt = (at: number) =>
    (at < first || !added ? endings[at] : at >= last && at - added >= first ? endings[at - added] : undefined) ?? usual;
  const ended = lines.slice(0, -1).map((line, at) => {
    // A CR, an empty line and an LF would be read back as one CRLF.
    const joins = !line && at > 0 && endingAt(at - 1) === "\r" && endingAt(at) === "\n";
    return line + (joins ? "\r\n" : endingAt(at));
  });
  return ended.join("") + lines.at(-1);
}

/** The indentation that a file already uses. */
export const indentOf = (text: string) => text.match(/^(\t| {2}(?! )| {4})\s*[^\s*]/m)?.[1] ?? "    ";

/** A short text that differs when `text` does. It notices a change, and is no defence against a forged one. */
export function fingerprint(text: string): string {
  // Two FNV-1a hashes. The browser's own digests are missing on a console that is served over plain HTTP.
  let [low, high] = [0x811c9dc5, 0x9e3779b9];
  for (let at = 0; at < text.length; at++) {
    low = Math.imul(low ^ text.charCodeAt(at), 0x01000193);
    high = Math.imul(high ^ text.charCodeAt(at), 0x5bd1e995) ^ (high >>> 15);
  }
  return [text.length, low >>> 0, high >>> 0].map((part) => part.toString(36)).join("-");
}

/** The bytes as text, with their BOM and line endings; null if they are not UTF-8 text. */
export function decodeText(bytes: Uint8Array): string | null {
  try {
    return bytes.includes(0) ? null : new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return null;
  }
}

export interface MarkdownBlock {
  kind: "prose" | "code";
  text: string;
  /** False for a block of code whose closing fence has not arrived. */
  complete: boolean;
  /** What follows a block's opening fence, such as its language. */
  info?: string;
}

/** Splits a model's Markdown answer into prose and fenced code. Nothing in it is ever treated as HTML. */
export function splitMarkdown(markdown: string): MarkdownBlock[] {
  const found: MarkdownBlock[] = [];
  let lines: string[] = [];
  let fence = "";
  let opening: string | undefined;
  const flush = (complete: boolean) => {
    const text = fence ? lines.map((line) => `${line}\n`).join("") : lines.join("\n").trim();
    // An empty block may be a file, such as __init__.py.
    if (text || fence) found.push({ kind: fence ? "code" : "prose", text, complete, info: opening });
    lines = [];
  };
  for (const line of markdown.split(/\r?\n/)) {
    const [, ticks = "", info] = line.match(/^ {0,3}(`{3,})([^`]*)$/) ?? [];
    if (ticks && (!fence || (ticks.length >= fence.length && !info?.trim()))) {
      flush(true);
      fence = fence ? "" : ticks;
      opening = info?.trim() || undefined;
    } else lines.push(line);
  }
  flush(!fence);
  return found;
}

/** Indents JSON without parsing its values, which would round large numbers. Other text is returned as it is. */
export function prettyJson(text: string): string {
  if (!/^\s*[[{]/.test(text) || !isJson(text)) return text;
  let depth = 0;
  const newline = () => `\n${"  ".repeat(depth)}`;
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") {
      depth++;
      return token + newline();
    }
    if (token === "}" || token === "]") {
      depth--;
      return newline() + token;
    }
    return token === "," ? `,${newline()}` : token === ":" ? ": " : token.trim();
  });
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
