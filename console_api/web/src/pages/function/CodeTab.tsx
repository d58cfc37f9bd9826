/** A function's Code tab, which lays out the editor, a failed deploy, the test panel, the assistant and the log. */

import { keepPreviousData, useQuery } from "@tanstack/preact-query";
import { FileArchive, Play, Sparkles, Wrench, X } from "lucide-preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { api, dataOf } from "../../api/client";
import { type FunctionDetail, useHasAssistant } from "../../api/queries";
import { failureText } from "../../lib/failure";
import { useUnloadWarning } from "../../lib/hooks";
import type { Project } from "../../lib/project";
import { inTabStore } from "../../state/perFunction";
import { canEdit } from "../../state/session";
import { Button, IconButton } from "../../ui/Button";
import { QueryView } from "../../ui/Feedback";
import { toast } from "../../ui/Toasts";
import { projectQuery } from "../files/queries";
import { UploadDialog } from "../files/UploadDialog";
import { type Upload, useDroppedFiles } from "../files/uploads";
import { Assistant } from "./Assistant";
import { CodePane, type Target } from "./CodePane";
import { describeProblem, useChecks } from "./checks";
import { ask, type Context, pendingOf } from "./conversation";
import { DeployFailure } from "./DeployFailure";
import { checkOf, lastFailureOf } from "./deploying";
import { FilesPanel } from "./FilesPanel";
import { Logs } from "./Logs";
import { ReadOnlyNotice } from "./ReadOnlyNotice";
import { ReplaceArchive } from "./ReplaceArchive";
import { TestPanel } from "./TestPanel";
import { useEditing } from "./useEditing";

const openPathOf = inTabStore<string>("open-file");
const onAssistantOf = inTabStore<boolean>("on-assistant");

/** What stands in for the files until they are loaded, or if they cannot be. */
const NO_FILES: Project = {
  revision: 0,
  current: true,
  etag: "",
  language: null,
  source_type: "code",
  entrypoint: "",
  entrypoint_is_set: false,
  handler_file: null,
  deps_file: null,
  files: [],
};

const LOG_LINES_FOR_FIX = 40;

export function CodeTab({ fn }: { fn: FunctionDetail }) {
  const query = useQuery({ ...projectQuery(fn), placeholderData: keepPreviousData });
  const project = query.data;
  const editing = useEditing(fn, project ?? NO_FILES, project !== undefined);
  const { files, editable, review } = editing;
  const [target, setTarget] = useState<Target>();
  const [callFailure, setCallFailure] = useState<string>();
  const [zip, setZip] = useState<{ file?: File }>();
  const [uploads, setUploads] = useState<Upload[]>();
  const [dragging, setDragging] = useState(false);

  const at = (path: string | null | undefined) => files.find((each) => each.path === path);
  const file = at(openPathOf(fn).value) ?? at(editing.handler) ?? files.find(({ text }) => text) ?? files[0];
  const open = (next: Target) => {
    // A failure's links are there before the files are.
    if (project && !at(next.path) && "line" in next) return toast(`${next.path} is no longer among the files.`, "warn");
    openPathOf(fn).set(next.path);
    setTarget(next);
  };
  const edited = files.filter(({ path }) => editing.edits.has(path) || review?.files.some(([each]) => each === path));
  const verdicts = useChecks(
    [...new Set([file ?? [], edited].flat())].map((each) => checkOf(editing.project, editing.handler, each)),
  );

  const failure = editable ? lastFailureOf(fn).value : undefined;
  const hasAssistant = useHasAssistant() && editable && project !== undefined;
  const onAssistant = hasAssistant && Boolean(onAssistantOf(fn).value);
  const fixable = failure?.inCode && failure.texts ? failure : undefined;
  const errors = [fixable && failureText(fixable), ...verdicts.problems.map(describeProblem)]
    .filter(Boolean)
    .join("\n");
  const context: Context = {
    files,
    open: file?.path,
    handler: editing.handler,
    project: editing.project,
    base: editing.base,
    error: errors ? () => errors : callFailure ? () => withLog(fn.name, callFailure) : undefined,
  };
  const fix = () => {
    onAssistantOf(fn).set(true);
    ask(fn, "fix", { ...context, open: at(fixable?.locations[0]?.path)?.path ?? context.open });
  };

  // The user may have typed in it.
  useUnloadWarning(review !== undefined);
  // A suggestion opens at a file that it changes.
  const suggested = review?.files.map(([path]) => path);
  useLayoutEffect(() => {
    if (suggested?.[0] && !suggested.includes(file?.path ?? "")) open({ path: suggested[0] });
  }, [suggested?.join()]);

  useDroppedFiles((dropped) => {
    const [first] = dropped;
    if (!editable) toast("This function is read-only here.", "warn");
    else if (zip || (!uploads && dropped.length === 1 && /^[^/]+\.zip$/i.test(first?.path ?? "")))
      setZip({ file: first?.file });
    else if (review) toast("Accept or reject the assistant's change first.", "warn");
    else if (project) setUploads(dropped);
  }, setDragging);

  const failureActions = (
    <>
      {fixable && hasAssistant && fn.language && (
        <Button small icon={Wrench} busy={Boolean(pendingOf(fn).value)} onClick={fix}>
          Fix
        </Button>
      )}
      <IconButton label="Dismiss the failure" icon={X} onClick={() => lastFailureOf(fn).set(undefined)} />
    </>
  );

  return (
    <div class={failure ? "code-tab failed" : "code-tab"}>
      <section class="card pane code" aria-label="Code">
        {!project && <ReadOnlyNotice fn={fn} />}
        <QueryView query={query}>
          {() => (
            <CodePane {...{ fn, editing, verdicts, file, target }} onOpen={open}>
              <FilesPanel
                {...{ fn, editing }}
                open={file?.path}
                broken={new Set(verdicts.problems.map(({ path }) => path))}
                onOpen={(path) => open({ path })}
                onUploadFiles={() => setUploads([])}
                onUploadZip={() => setZip({})}
              />
            </CodePane>
          )}
        </QueryView>
        {!project && query.error && canEdit.value && !fn.read_only && (
          <div class="card-body">
            <Button icon={FileArchive} onClick={() => setZip({})}>
              Upload a new zip
            </Button>
          </div>
        )}
      </section>
      {failure && (
        <section class="failure" aria-label="Failed deploy">
          <DeployFailure
            failure={failure}
            live={fn.revision}
            onOpen={failure.texts ? open : undefined}
            actions={failureActions}
          />
        </section>
      )}
      <section class="card pane side" aria-label={onAssistant ? "Assistant" : "Test"}>
        <div class="pane-bar">
          <div class="tabs">
            <button type="button" aria-current={!onAssistant} onClick={() => onAssistantOf(fn).set(undefined)}>
              <Play />
              Test
            </button>
            {hasAssistant && (
              <button type="button" aria-current={onAssistant} onClick={() => onAssistantOf(fn).set(true)}>
                <Sparkles />
                Assistant
              </button>
            )}
          </div>
        </div>
        <div class="pane-body" hidden={onAssistant}>
          <TestPanel fn={fn} visible={!onAssistant} unsaved={editing.unsaved} onFailure={setCallFailure} />
        </div>
        {hasAssistant && (
          <div class="pane-body" hidden={!onAssistant}>
            <Assistant fn={fn} context={context} visible={onAssistant} />
          </div>
        )}
      </section>
      <Logs fn={fn} />
      {zip && (
        <ReplaceArchive
          fn={fn}
          file={zip.file}
          over={dragging}
          onFile={(file) => setZip({ file })}
          onClose={() => setZip(undefined)}
        />
      )}
      {uploads && (
        <UploadDialog
          {...{ files, uploads }}
          over={dragging}
          onUploads={setUploads}
          onDone={(added) => {
            editing.edit(new Map(added.map((each) => [each.path, each])));
            if (added[0]) open({ path: added[0].path });
          }}
          onClose={() => setUploads(undefined)}
        />
      )}
    </div>
  );
}

/** A failed call's reply with the end of the function's log, since the reply is often a page that names no cause. */
async function withLog(name: string, reply: string): Promise<string> {
  const params = { path: { name }, query: { tail: LOG_LINES_FOR_FIX } };
  const recent = await dataOf(api.GET("/console/api/functions/{name}/logs", { params })).catch(() => undefined);
  return recent?.logs ? `${reply}\n\nThe end of the function's log:\n${recent.logs.slice(-8000)}` : reply;
}
