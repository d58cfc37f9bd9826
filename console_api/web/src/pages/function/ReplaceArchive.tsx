/** The dialog that replaces all of a function's files with those of a zip. */

import { useLayoutEffect, useState } from "preact/hooks";
import { ApiError, isUnanswered } from "../../api/client";
import { type FunctionDetail, type FunctionSummary, ifUnchanged } from "../../api/queries";
import { upload } from "../../api/upload";
import { type Failure, failureOf } from "../../lib/failure";
import { hasDraft } from "../../state/drafts";
import { FormDialog } from "../../ui/Dialog";
import type { FileProps } from "../../ui/Dropzone";
import { Notice } from "../../ui/Feedback";
import { TextField } from "../../ui/Field";
import { toast } from "../../ui/Toasts";
import { ArchivePicker, requireArchive } from "./ArchivePicker";
import { archiveProblems, identityOf } from "./checks";
import { DeployFailure } from "./DeployFailure";
import { DeployProgress } from "./DeployProgress";
import { keepFailure } from "./deploying";
import { useSeenVersion } from "./useSeenVersion";

interface Props extends FileProps {
  fn: FunctionDetail;
  onClose: () => void;
}

export function ReplaceArchive({ fn, onClose, ...picker }: Props) {
  const [entrypoint, setEntrypoint] = useState("");
  const [uploaded, setUploaded] = useState<number>();
  const [warnedOf, setWarnedOf] = useState<string>();
  const [failed, setFailed] = useState<{ choice: string; failure?: Failure }>();
  const { change, conflicted } = useSeenVersion(fn);
  const language = fn.language ?? undefined;
  const choice = picker.file ? `${identityOf(picker.file)} ${entrypoint}` : "";
  const [closing] = useState(() => new AbortController());
  useLayoutEffect(() => () => closing.abort(new Error("The zip was not deployed, since its dialog was closed.")), []);

  const deploy = async () => {
    const archive = requireArchive(picker.file);
    setFailed(undefined);
    const problems = warnedOf === choice ? [] : await archiveProblems(archive, language, entrypoint, fn.name);
    closing.signal.throwIfAborted();
    if (problems.length) {
      setWarnedOf(choice);
      throw new Error("The check found problems in this zip. Fix them, or deploy it anyway.");
    }
    const url = `/console/api/functions/${fn.name}/archive`;
    try {
      const deployed = await change(`You deployed ${archive.name}`, (seen) =>
        upload<FunctionSummary>({
          method: "PUT",
          url,
          fields: { archive, entrypoint },
          headers: ifUnchanged(seen).headers,
          onProgress: setUploaded,
          signal: closing.signal,
        }),
      );
      toast(`Deployed ${fn.name}`);
      return deployed;
    } catch (error) {
      if (isUnanswered(error)) throw new Error(`The deploy of ${archive.name} got no answer. It may still go live.`);
      if (!(error instanceof ApiError && error.body?.failure)) throw error;
      keepFailure(fn, error, null);
      setFailed({ choice, failure: failureOf(error) });
      throw new Error(`${archive.name} was not deployed.`);
    } finally {
      setUploaded(undefined);
    }
  };

  return (
    <FormDialog
      title={`Deploy a zip to ${fn.name}`}
      action={conflicted ? "Deploy over it" : warnedOf === choice ? "Deploy anyway" : "Deploy"}
      incomplete={!picker.file}
      stoppable={uploaded !== 1}
      onSubmit={deploy}
      onClose={onClose}
    >
      <p class="muted">The zip takes the place of all the files.</p>
      {hasDraft(fn) && <Notice tone="warn">Your unsaved changes are not part of it. They stay in the editor.</Notice>}
      <ArchivePicker {...picker} language={language} entrypoint={entrypoint} replacing={fn.name} />
      <TextField
        label="Entrypoint"
        mono
        placeholder="The current one, if the zip has it"
        value={entrypoint}
        onValue={setEntrypoint}
      />
      {uploaded !== undefined && <DeployProgress name={fn.name} uploaded={uploaded} />}
      {failed?.choice === choice && <DeployFailure failure={failed.failure} />}
    </FormDialog>
  );
}
