/** The editor for a new function's one source file and its dependency file, with syntax checking. */

import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { Editor } from "../../editor/Editor";
import type { Location } from "../../lib/failure";
import type { Language } from "../../lib/languages";
import type { Source } from "../../state/drafts";
import { type FileProblem, sourceChecks, useChecks } from "./checks";
import { ProblemCount, ProblemList } from "./Problems";

/** The syntax errors that the language's own parser finds once typing pauses. Undefined while that is not known. */
export function useProblems(language: Language, code: string, deps = ""): FileProblem[] | undefined {
  const { byPath, problems, settled } = useChecks(sourceChecks(language, { code, deps }));
  return problems.length || (settled && byPath.has(language.mainFile)) ? problems : undefined;
}

interface Props {
  language: Language;
  source: Source;
  onSource: (source: Source) => void;
  problems: FileProblem[] | undefined;
  /** A place to open. Each new object is opened once. */
  reveal?: Location;
}

export function SourceEditor({ language, source, onSource, problems, reveal }: Props) {
  const { mainFile, depsFile, depsHint } = language;
  const [chosen, setChosen] = useState<Location | { path: string }>();
  const histories = useMemo(() => new Map<string, unknown>(), []);
  useLayoutEffect(() => setChosen(reveal), [reveal]);
  const onDeps = depsFile !== undefined && chosen?.path === depsFile;
  const open = onDeps ? depsFile : mainFile;

  return (
    <>
      <div class="pane-bar">
        <div class="tabs">
          {[mainFile, depsFile].map(
            (path) =>
              path && (
                <button type="button" class="mono" aria-current={path === open} onClick={() => setChosen({ path })}>
                  {path}
                </button>
              ),
          )}
        </div>
      </div>
      <div class="pane-body">
        <Editor
          filename={open}
          value={onDeps ? source.deps : source.code}
          hint={onDeps ? depsHint : undefined}
          problems={problems?.filter(({ path }) => path === open)}
          reveal={chosen && "line" in chosen ? chosen : undefined}
          histories={histories}
          onValue={(text) => onSource({ ...source, [onDeps ? "deps" : "code"]: text })}
        />
      </div>
      <ProblemList problems={problems ?? []} open={open} onOpen={setChosen} />
      <div class="pane-foot">
        <ProblemCount count={problems?.length ?? 0} otherwise={problems ? undefined : ""} />
        <span class="editor-keys">Esc, then Tab, leaves the editor</span>
      </div>
    </>
  );
}
