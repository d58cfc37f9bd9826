/** The notice on a function that Pulumi manages, and that the console therefore cannot change. */

import type { FunctionDetail } from "../../api/queries";
import { Notice } from "../../ui/Feedback";

export function ReadOnlyNotice({ fn }: { fn: FunctionDetail }) {
  if (!fn.read_only) return null;
  return (
    <Notice tone="neutral">
      Pulumi manages this function. Change it in your program and run <code>pulumi up</code>.
    </Notice>
  );
}
