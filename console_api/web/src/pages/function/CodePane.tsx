/** The pane that shows a function's files, edits them and deploys them together. */

import { FileDiff, FolderOpen, PanelLeft, Rocket, Undo2 } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { FunctionDetail } from "../../api/queries";
import type { Histories } from "../../editor/Editor";
import type { Location } from "../../lib/failure";
import { plural } from "../../lib/format";
import { MOD, useShortcut } from "../../lib/hooks";
import { languageOf } from "../../lib/languages";
import { folderOf } from "../../lib/paths";
import type { ProjectFile } from "../../lib/project";
import { fingerprint } from "../../lib/text";
import { browserStore } from "../../state/storage";
import { Button, IconButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { EmptyState } from "../../ui/Feedback";
import { asOptions, Select } from "../../ui/Field";
import { RelativeTime } from "../../ui/Time";
import { FileView } from "../files/FileView";
import { ProjectDiff } from "../files/ProjectDiff";
import { CodeNotices } from "./CodeNotices";
import type { Verdicts } from "./checks";
import { DeployProgress } from "./DeployProgress";
import { deploy, heldOf, lastFailureOf, progressOf } from "./deploying";
import { ProblemCount, ProblemList } from "./Problems";
import { ProblemsDialog } from "./ProblemsDialog";
import type { Editing } from "./useEditing";

/** A file to open, and perhaps a place in it. */
export type Target = Location | { path: string };

/** Of a project with more files, the menu above the editor lists only the open folder's. */
const MAX_MENU_FILES = 300;

interface Props {
  fn: FunctionDetail;
  editing: Editing;
  verdicts: Verdicts;
  file: ProjectFile | undefined;
  /** What was last asked to be opened. */
  target: Target | undefined;
  onOpen: (target: Target) => void;
  /** The list of files. */
  children: ComponentChildren;
}

export function CodePane({ fn, editing, verdicts, file, target, onOpen, children }: Props) {
  const { project, files, editable, unsaved, review, deploying } = editing;
  const [wantsDiff, setWantsDiff] = useState(false);
  const [discarding, setDiscarding] = useState(false);
  const [showsTree, setShowsTree] = useState(!browserStore.get<boolean>("hide-files"));
  const histories = useMemo((): Histories => new Map(), []);
  const [held, progress] = [heldOf(fn), progressOf(fn).value];
  const origin = { name: fn.name, project };
  const comparing = wantsDiff && unsaved && !review;
  const marked = useMarks(fn, file, verdicts);
  useLayoutEffect(() => setWantsDiff(false), [target, unsaved]);
  useShortcut("mod+s", () => editing.save());

  const suggested = file && review?.files.some(([path]) => path === file.path);
  const unchecked = !verdicts.settled ? "" : file && verdicts.byPath.has(file.path) ? undefined : "Not checked";
  const menu = files
    .map(({ path }) => path)
    .filter((path) => files.length <= MAX_MENU_FILES || folderOf(path) === folderOf(file?.path ?? ""));
  const toggleTree = () => {
    browserStore.set("hide-files", showsTree);
    setShowsTree(!showsTree);
  };
  const waiting = held.value;

  return (
    <>
      <div class="pane-bar project-bar">
        <IconButton label={showsTree ? "Hide the files" : "Show the files"} icon={PanelLeft} onClick={toggleTree} />
        <div class="grow">
          {file && (
            <Select
              class="input mono files"
              aria-label="File"
              options={asOptions(menu)}
              value={file.path}
              onValue={(path) => onOpen({ path })}
            />
          )}
        </div>
        {unsaved && !review && (
          <>
            <IconButton
              label="Show the changes"
              icon={FileDiff}
              aria-pressed={comparing}
              onClick={() => setWantsDiff(!comparing)}
            />
            <IconButton label="Discard changes" icon={Undo2} disabled={deploying} onClick={() => setDiscarding(true)} />
          </>
        )}
        {editable && (
          <Button small variant={unsaved ? "primary" : undefined} icon={Rocket} onClick={() => editing.save()}>
            Deploy <kbd>{MOD} S</kbd>
          </Button>
        )}
      </div>
      <CodeNotices
        {...{ fn, editing, comparing }}
        onCompare={() => setWantsDiff(!comparing)}
        onOpen={(path) => onOpen({ path })}
      />
      <div class="project">
        {showsTree && children}
        <div class="pane">
          <div class="pane-body">
            {comparing ? (
              <ProjectDiff before={origin} after={{ ...origin, files, entrypoint: editing.entrypoint }} />
            ) : file ? (
              <FileView
                {...{ origin, file, histories }}
                version={editing.version}
                problems={marked}
                hint={file.path === project.deps_file ? languageOf(fn.language).depsHint : undefined}
                reveal={target?.path === file.path && "line" in target ? target : undefined}
                original={suggested ? (editing.mine.find(({ path }) => path === file.path)?.text ?? "") : undefined}
                onValue={editable ? (text) => editing.type(file.path, text) : undefined}
              />
            ) : (
              <EmptyState icon={FolderOpen} title="No files">
                A function needs at least the file of its handler.
              </EmptyState>
            )}
          </div>
          {!comparing && <ProblemList problems={verdicts.problems} open={file?.path} onOpen={onOpen} />}
        </div>
      </div>
      <div class="pane-foot">
        <ProblemCount
          count={verdicts.problems.length}
          otherwise={marked.length ? "The last deploy failed here" : unchecked}
        />
        <span class="editor-keys">Esc, then Tab, leaves the editor</span>
        {file && (editable || file.mode === "755") && (
          <label class="row executable">
            <input
              type="checkbox"
              checked={file.mode === "755"}
              disabled={!editable || Boolean(review)}
              onChange={() =>
                editing.edit(new Map([[file.path, { ...file, mode: file.mode === "755" ? "644" : "755" }]]))
              }
            />
            Executable
          </label>
        )}
        {unsaved ? (
          <strong class="text-warn nowrap">Unsaved changes</strong>
        ) : (
          <span class="nowrap">
            {project.revision !== null && `Revision ${project.revision} · `}
            <RelativeTime at={fn.updated_at} />
          </span>
        )}
      </div>
      {progress && <DeployProgress name={fn.name} checking={progress.checking} queued={Boolean(progress.next)} />}
      {discarding && (
        <FormDialog
          title="Discard your changes?"
          action="Discard"
          danger
          onSubmit={async () => editing.discard()}
          onClose={() => setDiscarding(false)}
        >
          <p>
            The editor goes back to the code that is deployed.
            {editing.edits.size > 1 && ` You have changed ${plural(editing.edits.size, "file")}.`}
          </p>
        </FormDialog>
      )}
      {waiting && (
        <ProblemsDialog
          problems={waiting.problems}
          onDeploy={() => deploy(fn, project, waiting.draft, true)}
          onClose={() => held.set(undefined)}
        />
      )}
    </>
  );
}

/** What to underline in a file: its syntax errors, and where the last deploy failed while the text is still that. */
function useMarks(fn: FunctionDetail, file: ProjectFile | undefined, verdicts: Verdicts) {
  const failure = lastFailureOf(fn).value;
  const problems = file && verdicts.byPath.get(file.path);
  const deployedText = failure?.texts?.find(([path]) => path === file?.path)?.[1];
  const unchanged = deployedText !== undefined && deployedText === fingerprint(file?.text ?? "");
  return useMemo(() => {
    const places = unchanged ? (failure?.locations.filter(({ path }) => path === file?.path) ?? []) : [];
    const marks = places.map(({ line, message }) => ({ line, message: message ?? failure?.summary ?? "" }));
    return [...(problems ?? []), ...marks];
  }, [problems, failure, unchanged, file?.path]);
}
