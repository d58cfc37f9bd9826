import type { ComponentChildren } from "preact";
import { textOf } from "../../api/client";
import { type Passage, passages } from "../../lib/text";

/** Reads the model's server-sent events, reports the answer as it grows, and returns the whole of it. */
export async function readAnswer(stream: ReadableStream<Uint8Array> | null, onText: (text: string) => void) {
  let text = "";
  let unfinished = "";
  for await (const piece of textOf(stream)) {
    const lines = (unfinished + piece).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines.filter((each) => each.startsWith("data:"))) {
      const event: { delta?: string; done?: true; truncated?: boolean; detail?: string } = JSON.parse(line.slice(5));
      if (event.detail) throw new Error(event.detail);
      if (event.truncated) throw new Error("The answer reached its length limit. Ask for less at once.");
      if (event.done) return text;
      text += event.delta ?? "";
      onText(text);
    }
  }
  throw new Error("The answer broke off. Ask again.");
}

/** A model's answer, as text. `code` may show a block of code in its own way. */
export function Answer({ text, code }: { text: string; code?: (block: Passage) => ComponentChildren }) {
  return (
    <div class="stack tight answer">
      {passages(text).map((passage, index) =>
        passage.kind === "prose" ? (
          <p key={index}>{passage.text.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*)/).map(inline)}</p>
        ) : (
          code?.(passage) || (
            <pre key={index} class="output" tabIndex={0}>
              {passage.text}
            </pre>
          )
        ),
      )}
    </div>
  );
}

/** Splitting on a group puts its matches at the odd places. */
function inline(piece: string, place: number) {
  if (place % 2 === 0) return piece;
  return piece.startsWith("`") ? <code>{piece.slice(1, -1)}</code> : <strong>{piece.slice(2, -2)}</strong>;
}
