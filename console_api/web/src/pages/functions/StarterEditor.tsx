/** The pane that edits a starter's files before they are first deployed. */

import { useEffect, useMemo, useState } from "preact/hooks";
import { Editor, type Histories } from "../../editor/Editor";
import type { Location } from "../../lib/failure";
import { languageOf } from "../../lib/languages";
import { Notice } from "../../ui/Feedback";
import { type Check, useChecks } from "../function/checks";
import { ProblemCount, ProblemList } from "../function/Problems";
import type { Starter } from "./starters";

type Texts = Record<string, string>;

/** The edited files, and the handler's. The rest are as the template has them. */
export const checksOf = ({ language, files, handlerFile }: Starter, edits: Texts = {}): Check[] =>
  Object.entries({ [handlerFile]: files[handlerFile] ?? "", ...edits }).map(([path, code]) => ({
    language,
    path,
    code,
    handler: path === handlerFile,
  }));

interface Props {
  starter: Starter;
  edits: Texts | undefined;
  /** Without it the files are read-only. */
  onEdit?: (path: string, text: string) => void;
  /** The place to show. Each new object moves the cursor there once. */
  reveal: Location | undefined;
  onReveal: (location: Location) => void;
}

export function StarterEditor({ starter, edits, onEdit, reveal, onReveal }: Props) {
  const texts = { ...starter.files, ...edits };
  const [open, setOpen] = useState(starter.openFile);
  const histories = useMemo((): Histories => new Map(), []);
  const checks = checksOf(starter, edits);
  const { byPath, problems, settled } = useChecks(checks);
  const { depsFile, depsHint } = languageOf(starter.language);
  const isChecked = checks.every(({ path, code }) => byPath.has(path) || !code.trim()) && byPath.size > 0;

  useEffect(() => {
    if (reveal && reveal.path in texts) setOpen(reveal.path);
  }, [reveal]);

  return (
    <>
      <div class="pane-bar starter-files">
        <div class="tabs">
          {Object.keys(starter.files).map((path) => (
            <button key={path} type="button" class="mono" aria-current={path === open} onClick={() => setOpen(path)}>
              {path}
            </button>
          ))}
        </div>
      </div>
      {starter.template?.warning && <Notice tone="warn">{starter.template.warning}</Notice>}
      <div class="pane-body">
        <Editor
          filename={open}
          value={texts[open] ?? ""}
          hint={open === depsFile ? depsHint : undefined}
          problems={byPath.get(open)}
          histories={histories}
          reveal={reveal?.path === open ? reveal : undefined}
          onValue={onEdit && ((text) => onEdit(open, text))}
        />
      </div>
      <ProblemList problems={problems} open={open} onOpen={onReveal} />
      <div class="pane-foot">
        <ProblemCount
          count={problems.length}
          otherwise={!settled ? "Checking…" : isChecked ? undefined : "Not checked"}
        />
        <span class="editor-keys">Esc, then Tab, leaves the editor</span>
      </div>
    </>
  );
}
