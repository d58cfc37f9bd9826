/** The dialog that asks before code with known syntax errors is deployed. */

import { plural } from "../../lib/format";
import { FormDialog } from "../../ui/Dialog";
import { Notice } from "../../ui/Feedback";
import { describeProblem, type FileProblem } from "./checks";

interface Props {
  problems: FileProblem[];
  /** The dialog closes at once, so the page shows the deploy's progress and outcome. */
  onDeploy: () => void;
  onClose: () => void;
}

export function ProblemsDialog({ problems, onDeploy, onClose }: Props) {
  return (
    <FormDialog
      title="Deploy code with problems?"
      action="Deploy anyway"
      danger
      onSubmit={async () => void onDeploy()}
      onClose={onClose}
    >
      <Notice tone="warn">
        The check found {plural(problems.length, "problem")}.
        <pre tabIndex={0}>{problems.map(describeProblem).join("\n")}</pre>
      </Notice>
      <p>Code that cannot load is refused, and gets no calls.</p>
    </FormDialog>
  );
}
