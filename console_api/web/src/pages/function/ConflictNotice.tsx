/** The notice that the deployed files changed after the edits began, with the ways to go on. */

import { useState } from "preact/hooks";
import type { FunctionDetail } from "../../api/queries";
import { someOf } from "../../lib/format";
import { Button } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { Notice } from "../../ui/Feedback";
import { toast } from "../../ui/Toasts";
import type { Editing } from "./useEditing";
import { ownChangeOf } from "./useSeenVersion";

interface Props {
  fn: FunctionDetail;
  editing: Editing;
  comparing: boolean;
  onCompare: () => void;
}

export function ConflictNotice({ fn, editing, comparing, onCompare }: Props) {
  const { version, changedByBoth: both, project } = editing;
  // Not `version` itself, which follows every poll.
  const [seen, setSeen] = useState(version);
  const [discarding, setDiscarding] = useState<{ paths: string[]; version: string }>();
  const ownChange = ownChangeOf(fn).value;
  const own = ownChange?.package === fn.package ? ownChange : undefined;
  const cause = () => {
    if (own) return `${own.what} after these edits began.`;
    if (ownChange?.draftBase === editing.base)
      return `${ownChange.what}, and no answer has come. The function has changed since these edits began.`;
    return `Somebody else deployed this function${seen === version ? "" : " again"} while you were editing it.`;
  };

  const compare = () => {
    if (!comparing) setSeen(version);
    onCompare();
  };
  const deployMine = () => {
    if (seen === version) return editing.save(version);
    setSeen(version);
    toast(`Not deployed: ${fn.name} has changed again. Compare, or press Deploy mine once more.`, "warn");
  };
  const keep = () => (both.length ? setDiscarding({ paths: both, version }) : editing.keepTheirs([], version));
  const actions = (
    <>
      <Button small onClick={compare}>
        {comparing ? "Back to the editor" : "Compare"}
      </Button>
      <Button small onClick={keep}>
        {!both.length ? "Keep both" : own ? "Discard mine" : "Keep theirs"}
      </Button>
      <Button small onClick={deployMine}>
        Deploy mine
      </Button>
    </>
  );

  return (
    <>
      <Notice tone="warn" actions={actions}>
        {cause()} {project.revision !== null && `Revision ${project.revision} is live. `}
        {both.length
          ? `Changed both there and here: ${someOf(both)}. Deploying yours replaces only what you changed.`
          : "It changes none of the files that you changed."}
      </Notice>
      {discarding && (
        <FormDialog
          title="Discard your changes to these files?"
          action="Discard"
          danger
          onSubmit={async () => editing.keepTheirs(discarding.paths, discarding.version)}
          onClose={() => setDiscarding(undefined)}
        >
          <p class="anywhere">
            The editor takes what is deployed for {someOf(discarding.paths, 50)}. Any other changes of yours stay.
          </p>
        </FormDialog>
      )}
    </>
  );
}
