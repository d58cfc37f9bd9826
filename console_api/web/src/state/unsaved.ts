/** Says whether a function has edits of any kind that are not deployed. */

import { hasDraft } from "./drafts";
import { hasVariableEdits } from "./variableEdits";

export const hasUnsavedChanges = (fn: { name: string; uid: string }) => hasDraft(fn) || hasVariableEdits(fn);
