/** The list of syntax errors below an editor, and the count in its foot. */

import { Check, CircleAlert } from "lucide-preact";
import type { Location } from "../../lib/failure";
import { plural } from "../../lib/format";
import type { FileProblem } from "./checks";

interface ListProps {
  problems: FileProblem[];
  /** The open file, whose problems need no path. */
  open: string | undefined;
  onOpen: (location: Location) => void;
}

export function ProblemList({ problems, open, onOpen }: ListProps) {
  if (!problems.length) return null;
  return (
    <ul class="problems" aria-label="Problems" tabIndex={0}>
      {problems.map(({ path, line, column, message }) => (
        <li key={`${path} ${line} ${column} ${message}`}>
          {path && (
            <button type="button" class="place" onClick={() => onOpen({ path, line: line ?? 1, column })}>
              {path === open ? `Line ${line ?? 1}` : `${path}:${line ?? 1}`}
            </button>
          )}
          {path && ": "}
          {message}
        </li>
      ))}
    </ul>
  );
}

/** `otherwise` is what to say when there are no problems, but that does not mean that the file is sound. */
export function ProblemCount({ count, otherwise }: { count: number; otherwise?: string }) {
  return (
    <span class="row grow" role="status">
      {count ? <CircleAlert class="text-bad" /> : otherwise === undefined && <Check />}
      <span class="truncate">{count ? plural(count, "problem") : (otherwise ?? "No problems")}</span>
    </span>
  );
}
