/** The notice that says why a function cannot be changed: Pulumi manages it, or the user is a viewer. */

import type { FunctionDetail } from "../../api/queries";
import { canEdit } from "../../state/session";
import { Notice } from "../../ui/Feedback";

export function ReadOnlyNotice({ fn }: { fn: FunctionDetail }) {
  if (fn.read_only)
    return (
      <Notice tone="neutral">
        Pulumi manages this function. Change it in your program and run <code>pulumi up</code>.
      </Notice>
    );
  return canEdit.value ? null : (
    <Notice tone="neutral">You are a viewer of this workspace, so you cannot change it.</Notice>
  );
}
