/** Finds the files that a model's answer offers, among blocks that may also be examples and commands. */

import { cleanPath, pathChecker } from "./paths";
import { type MarkdownBlock, splitMarkdown } from "./text";

/** What the model was asked about. */
export interface Subject {
  /** What Markdown calls the function's language. */
  fences: readonly string[];
  /** The file that a block in that language replaces, if it names none. */
  target: string | undefined;
  paths: readonly string[];
}

const tagOf = ({ info = "" }: MarkdownBlock) => info.split(/[\s:{]/)[0]?.toLowerCase() ?? "";

/** The file that a block names: after its fence as `path=a.py`, or as a line of its own just above it. */
function pathOf({ info = "" }: MarkdownBlock, above: MarkdownBlock | undefined, paths: readonly string[]) {
  const named = info.match(/\b(?:path|file|filename|title)=(?:"([^"]+)"|'([^']+)'|(.+?)(?=\s+\w+=|$))/);
  if (named) return cleanPath(named[1] ?? named[2] ?? named[3] ?? "");
  const heading = above?.kind === "prose" ? above.text.split("\n").at(-1) : undefined;
  const candidates = [...info.split(/[\s:]+/), heading?.replace(/^[#*`\s]+|[*`:\s]+$/g, "") ?? ""];
  return candidates.map(cleanPath).find((path) => paths.includes(path));
}

/** The whole new text of each file that the answer offers, by path. */
export function suggestedFiles(answer: string, { fences, target, paths }: Subject): Map<string, string> {
  const files = new Map<string, string>();
  const unnamed: MarkdownBlock[] = [];
  const problemWith = pathChecker(paths);
  const blocks = splitMarkdown(answer);
  // Some of the files of a change that broke off would not work without the rest.
  if (blocks.some(({ complete }) => !complete)) return files;
  for (const [index, block] of blocks.entries()) {
    if (block.kind !== "code") continue;
    const path = pathOf(block, blocks[index - 1], paths);
    if (path === undefined) unnamed.push(block);
    else if (paths.includes(path) || !problemWith(path)) files.set(path, block.text);
  }
  const inLanguage = unnamed.filter((block) => block.text.trim() && fences.includes(tagOf(block)));
  const untagged = unnamed.filter(
    (block) => block.text.trim() && !tagOf(block) && !/^\s*(\$|curl|pip|npm) /.test(block.text),
  );
  // The longest, since a model may add a few lines that show how to call it.
  const [longest] = (inLanguage.length ? inLanguage : untagged).toSorted((a, b) => b.text.length - a.text.length);
  // Beside named source files, an unnamed block is an example.
  const hasSource = blocks.some((block) => block.text && fences.includes(tagOf(block)) && !unnamed.includes(block));
  if (longest && target && !hasSource && !files.has(target)) files.set(target, longest.text);
  return files;
}
