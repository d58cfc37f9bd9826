/** The notices above the editor: a suggestion, a conflict, a deploy without an answer, and edits that are not stored. */

import type { FunctionDetail } from "../../api/queries";
import { draftsAreStored } from "../../state/drafts";
import { Button } from "../../ui/Button";
import { Notice } from "../../ui/Feedback";
import { ConflictNotice } from "./ConflictNotice";
import { ReadOnlyNotice } from "./ReadOnlyNotice";
import { ReviewNotice } from "./ReviewNotice";
import type { Editing } from "./useEditing";

interface Props {
  fn: FunctionDetail;
  editing: Editing;
  comparing: boolean;
  onCompare: () => void;
  onOpen: (path: string) => void;
}

export function CodeNotices({ fn, editing, comparing, onCompare, onOpen }: Props) {
  const { review, stale, dropped } = editing;
  const dismiss = (
    <Button small onClick={() => editing.update({ dropped: [] })}>
      Dismiss
    </Button>
  );

  return (
    <>
      <ReadOnlyNotice fn={fn} />
      {review && <ReviewNotice {...{ review, editing, onOpen }} />}
      {stale && <ConflictNotice {...{ fn, editing, comparing, onCompare }} />}
      {editing.unanswered && (
        <Notice tone="info">
          The outcome of your last deploy is not known, and it may still be running. This notice goes once its files are
          live. If it stays, deploy again.
        </Notice>
      )}
      {dropped.length > 0 && (
        <Notice tone="warn" actions={dismiss}>
          Too large to keep through the reload: {dropped.join(", ")}. Upload again what you still need.
        </Notice>
      )}
      {editing.unsaved && !draftsAreStored.value && (
        <Notice tone="warn">The browser has no room to store these changes, so a reload would lose them.</Notice>
      )}
    </>
  );
}
