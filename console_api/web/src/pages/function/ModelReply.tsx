/** Reads a language model's streamed reply, and renders its Markdown. */

import type { ComponentChildren } from "preact";
import { readText } from "../../api/client";
import { type MarkdownBlock, splitMarkdown } from "../../lib/text";

interface ReplyEvent {
  delta?: string;
  done?: true;
  truncated?: boolean;
  detail?: string;
  left_out?: string[];
}

/** Reads the model's events, and reports the answer as it grows. Returns it, with the files that the model did not see. */
export async function readModelReply(stream: ReadableStream<Uint8Array> | null, onText: (text: string) => void) {
  let text = "";
  let unfinished = "";
  for await (const piece of readText(stream)) {
    const lines = (unfinished + piece).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines.filter((each) => each.startsWith("data:"))) {
      const event: ReplyEvent = JSON.parse(line.slice(5));
      if (event.detail) throw new Error(event.detail);
      if (event.truncated) throw new Error("The answer reached its length limit. Ask for less at once.");
      if (event.done && !text.trim()) throw new Error("The model gave an empty answer. Ask again.");
      if (event.done) return { text, leftOut: event.left_out ?? [] };
      text += event.delta ?? "";
      onText(text);
    }
  }
  throw new Error("The answer broke off. Ask again.");
}

/** A model's answer, as text. `code` may show a block of code in its own way. */
export function ModelReply({ text, code }: { text: string; code?: (block: MarkdownBlock) => ComponentChildren }) {
  return (
    <div class="stack tight model-reply">
      {splitMarkdown(text).map((block, index) =>
        block.kind === "prose" ? (
          <p key={index}>{block.text.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*)/).map(inline)}</p>
        ) : (
          code?.(block) || (
            <pre key={index} class="output" tabIndex={0}>
              {block.text}
            </pre>
          )
        ),
      )}
    </div>
  );
}

/** Renders inline code and bold text. Splitting on a regex group puts those at the odd indexes. */
function inline(piece: string, index: number) {
  if (index % 2 === 0) return piece;
  return piece.startsWith("`") ? <code>{piece.slice(1, -1)}</code> : <strong>{piece.slice(2, -2)}</strong>;
}
