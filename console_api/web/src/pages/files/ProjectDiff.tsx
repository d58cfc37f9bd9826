/** Shows the differences between two sets of a function's files, file by file. */

import { Equal } from "lucide-preact";
import { useState } from "preact/hooks";
import { Diff } from "../../editor/Diff";
import { sameContents } from "../../lib/digest";
import { bytes, plural } from "../../lib/format";
import { differences, type FileDifference, type ProjectFile } from "../../lib/project";
import { Button } from "../../ui/Button";
import { EmptyState, ErrorNotice, Skeleton } from "../../ui/Feedback";
import { type Origin, useText } from "./queries";

/** A revision, or with `files` and `entrypoint`, an edited one. */
export interface Side extends Origin {
  files?: readonly ProjectFile[];
  entrypoint?: string;
}

const FILES_AT_ONCE = 20;

export function ProjectDiff({ before, after }: { before: Side; after: Side }) {
  const [limit, setLimit] = useState(FILES_AT_ONCE);
  const found = differences(before.files ?? before.project.files, after.files ?? after.project.files);
  const [from, to] = [before, after].map((side) => (side.entrypoint ?? side.project.entrypoint) || "automatic");

  return (
    <div>
      {from !== to && (
        <div class="file-change">
          <h3>Entrypoint</h3>
          <p class="card-body">
            <code>{from}</code> becomes <code>{to}</code>.
          </p>
        </div>
      )}
      {found.slice(0, limit).map((difference) => (
        <FileChange key={difference.path} difference={difference} sides={[before, after]} />
      ))}
      {found.length > limit && (
        <div class="card-foot">
          <span class="grow muted small">{plural(found.length - limit, "more file")}</span>
          <Button small onClick={() => setLimit(limit + FILES_AT_ONCE)}>
            Show more
          </Button>
        </div>
      )}
      {!found.length && from === to && (
        <EmptyState icon={Equal} title="No difference">
          Both have the same files, byte for byte.
        </EmptyState>
      )}
    </div>
  );
}

function describe({ before, after }: FileDifference): string {
  if (!before || !after) return after ? "added" : "removed";
  const mode = after.mode === "755" ? "made executable" : "no longer executable";
  return [before.path !== after.path && `renamed from ${before.path}`, before.mode !== after.mode && mode]
    .filter(Boolean)
    .join(", ");
}

function FileChange({ difference, sides }: { difference: FileDifference; sides: [Origin, Origin] }) {
  const { path, before, after } = difference;
  return (
    <section class="file-change" aria-label={path}>
      <h3 class="mono">
        {path} <span class="muted">{describe(difference)}</span>
      </h3>
      {!(before && after && sameContents(before, after)) && <Contents difference={difference} sides={sides} />}
    </section>
  );
}

function Contents({ difference: { path, before, after }, sides }: Parameters<typeof FileChange>[0]) {
  const [old, next] = [useText(sides[0], before), useText(sides[1], after)];
  const note = (text: string) => <p class="card-body muted small">{text}</p>;
  if (old.error || next.error) return <ErrorNotice error={old.error ?? next.error} />;
  if (old.text === undefined || next.text === undefined) return <Skeleton />;
  if (old.text === null || next.text === null) {
    const kind = before?.binary || after?.binary ? "A binary file" : "A large file";
    const sizes = [before, after].flatMap((file) => (file ? bytes(file.size) : [])).join(" before, and ");
    return note(before && after ? `${kind} whose contents differ: ${sizes} after.` : `${kind} of ${sizes}.`);
  }
  // The diff compares lines, so it would show nothing of these.
  if (old.text === next.text) return note("An empty file.");
  if (old.text.replace(/\r\n?/g, "\n") === next.text.replace(/\r\n?/g, "\n"))
    return note("Only the line endings differ.");
  return <Diff filename={path} before={old.text} after={next.text} />;
}
