/** The pane that edits and deploys a function's code, and resolves conflicts with another deploy. */

import { Rocket, Undo2, Upload } from "lucide-preact";
import { useState } from "preact/hooks";
import { hasStatus } from "../../api/client";
import type { FunctionDetail } from "../../api/queries";
import { Diff } from "../../editor/Diff";
import type { Problem } from "../../editor/Editor";
import { MOD, useShortcut } from "../../lib/hooks";
import { languageOf } from "../../lib/languages";
import { Button, IconButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { ErrorNotice, Notice } from "../../ui/Feedback";
import { RelativeTime } from "../../ui/Time";
import { toast } from "../../ui/Toasts";
import { DeployProgress } from "./DeployProgress";
import { ReadOnlyNotice } from "./ReadOnlyNotice";
import { SourceDiff } from "./SourceDiff";
import { SourceEditor } from "./SourceEditor";
import type { Editing } from "./useEditing";

interface Props {
  fn: FunctionDetail;
  editing: Editing;
  problems: Problem[] | undefined;
  /** The assistant's version of the code, which awaits review. */
  suggestion: string | undefined;
  onReviewed: () => void;
  onUpload: () => void;
}

export function CodePane({ fn, editing, problems, suggestion, onReviewed, onUpload }: Props) {
  const { source, unsaved, stale, deploy } = editing;
  const language = languageOf(fn.language);
  const [comparing, setComparing] = useState(false);
  const [asking, setAsking] = useState<"discard" | "despite problems">();

  const save = () => {
    if (fn.read_only || deploy.isPending) return;
    if (!unsaved) toast("Nothing has changed since the last deploy", "info");
    else if (stale) toast("Somebody else has deployed. Choose whose code to keep.", "warn");
    else if (problems?.length) setAsking("despite problems");
    else deploy.mutate(source);
  };
  useShortcut("mod+s", save);

  const accept = () => {
    editing.edit({ ...source, code: suggestion ?? source.code });
    onReviewed();
  };
  const review = (
    <>
      <Button small onClick={onReviewed}>
        Reject
      </Button>
      <Button small variant="primary" onClick={accept}>
        Accept
      </Button>
    </>
  );
  const resolve = (
    <>
      <Button small onClick={() => setComparing(!comparing)}>
        {comparing ? "Back to the editor" : "Compare"}
      </Button>
      <Button small onClick={() => setAsking("discard")}>
        Keep theirs
      </Button>
      <Button small onClick={() => deploy.mutate(source)}>
        Deploy mine
      </Button>
    </>
  );
  const notices = (
    <>
      <ReadOnlyNotice fn={fn} />
      {suggestion !== undefined && (
        <Notice tone="info" actions={review}>
          {suggestion === source.code
            ? "The assistant's code is the same as yours."
            : "The assistant suggests this change. Accepting it does not deploy it."}
        </Notice>
      )}
      {stale && (
        <Notice tone="warn" actions={resolve}>
          Somebody else deployed this function while you were editing it.
        </Notice>
      )}
      {!(stale && hasStatus(deploy.error, 412)) && <ErrorNotice error={deploy.error} />}
    </>
  );
  const actions = !fn.read_only && (
    <>
      {unsaved ? (
        <IconButton label="Discard changes" icon={Undo2} onClick={() => setAsking("discard")} />
      ) : (
        <IconButton label="Replace with a zip" icon={Upload} onClick={onUpload} />
      )}
      <Button small variant={unsaved ? "primary" : undefined} icon={Rocket} busy={deploy.isPending} onClick={save}>
        Deploy <kbd>{MOD} S</kbd>
      </Button>
    </>
  );
  const status = unsaved ? <strong class="text-warn">Unsaved changes</strong> : <LiveRevision fn={fn} />;
  const overlay =
    suggestion !== undefined ? (
      <Diff filename={language.mainFile} before={source.code} after={suggestion} />
    ) : (
      stale && comparing && <SourceDiff language={language} before={fn} after={{ ...source, files: [] }} />
    );

  return (
    <>
      <SourceEditor
        {...{ language, source, problems, actions, notices, status, overlay }}
        onSource={fn.read_only ? undefined : editing.edit}
      />
      {deploy.isPending && <DeployProgress name={fn.name} />}
      {asking === "discard" && (
        <FormDialog
          title="Discard your changes?"
          action="Discard"
          danger
          onSubmit={async () => editing.discard()}
          onClose={() => setAsking(undefined)}
        >
          <p>The editor goes back to the code that is deployed.</p>
        </FormDialog>
      )}
      {asking === "despite problems" && (
        <FormDialog
          title="Deploy code with problems?"
          action="Deploy anyway"
          danger
          onSubmit={async () => deploy.mutate(source)}
          onClose={() => setAsking(undefined)}
        >
          <p>The checker could not parse this code, so calls to {fn.name} will probably fail.</p>
        </FormDialog>
      )}
    </>
  );
}

export function LiveRevision({ fn }: { fn: FunctionDetail }) {
  return (
    <span class="nowrap">
      {fn.revision !== null && `Revision ${fn.revision} · `}
      <RelativeTime at={fn.updated_at} />
    </span>
  );
}
