/** Helpers for source text, Markdown and JSON. */

export const lineEndingOf = (text: string) => (text.includes("\r\n") ? "\r\n" : "\n");

/** The indentation that a file already uses. */
export const indentOf = (text: string) => text.match(/^(\t| {2}(?! )| {4})\s*[^\s*]/m)?.[1] ?? "    ";

export interface MarkdownBlock {
  kind: "prose" | "code";
  text: string;
  /** False for a block of code whose closing fence has not arrived. */
  complete: boolean;
}

/** Splits a model's Markdown answer into prose and fenced code. Nothing in it is ever treated as HTML. */
export function splitMarkdown(markdown: string): MarkdownBlock[] {
  const found: MarkdownBlock[] = [];
  let lines: string[] = [];
  let fence = "";
  const flush = (complete: boolean) => {
    const text = fence ? lines.map((line) => `${line}\n`).join("") : lines.join("\n").trim();
    if (text) found.push({ kind: fence ? "code" : "prose", text, complete });
    lines = [];
  };
  for (const line of markdown.split(/\r?\n/)) {
    const [, ticks = "", info] = line.match(/^ {0,3}(`{3,})([^`]*)$/) ?? [];
    if (ticks && (!fence || (ticks.length >= fence.length && !info?.trim()))) {
      flush(true);
      fence = fence ? "" : ticks;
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
