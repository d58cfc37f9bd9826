import type { FunctionDetail } from "../../api/queries";
import { Notice } from "../../ui/States";

export function ReadOnlyNotice({ fn }: { fn: FunctionDetail }) {
  if (!fn.read_only) return null;
  return (
    <Notice tone="neutral">
      Pulumi manages this function. Change it in your program and run <code>pulumi up</code>.
    </Notice>
  );
}
