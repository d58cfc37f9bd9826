/** Shows the differences between two versions of a function's source, file by file. */

import { Equal } from "lucide-preact";
import type { FunctionDetail } from "../../api/queries";
import { Diff } from "../../editor/Diff";
import type { Language } from "../../lib/languages";
import { EmptyState } from "../../ui/Feedback";

type Contents = Pick<FunctionDetail, "code" | "deps" | "files">;

/** Each file's text by path; null where it is too large to show, or is not text. */
function filesOf({ code, deps, files }: Contents, { mainFile, depsFile }: Language): Map<string, string | null> {
  if (files.length) return new Map(files.map(({ path, text }) => [path, text]));
  const texts = new Map([[mainFile, code]]);
  return deps && depsFile ? texts.set(depsFile, deps) : texts;
}

export function SourceDiff({ language, before, after }: { language: Language; before: Contents; after: Contents }) {
  const [old, next] = [filesOf(before, language), filesOf(after, language)];
  const paths = [...new Set([...next.keys(), ...old.keys()])];
  const unread = paths.filter((path) => old.get(path) === null || next.get(path) === null);
  const changed = paths.filter((path) => old.get(path) !== next.get(path) && !unread.includes(path));

  return (
    <div>
      {changed.map((path) => (
        <div key={path} class="file-change">
          <h3 class="mono">
            {path} <span class="muted">{!old.has(path) ? "added" : !next.has(path) ? "removed" : ""}</span>
          </h3>
          <Diff filename={path} before={old.get(path) ?? ""} after={next.get(path) ?? ""} />
        </div>
      ))}
      {!changed.length && (
        <EmptyState icon={Equal} title="No difference">
          The text of both is the same.
        </EmptyState>
      )}
      {unread.length > 0 && (
        <p class="card-body muted small">Not compared, being large or not text: {unread.join(", ")}</p>
      )}
    </div>
  );
}
