/** The notices above the editor: a suggestion to review, a conflict to resolve, and edits that are not stored. */

import type { FunctionDetail } from "../../api/queries";
import { draftsAreStored } from "../../state/drafts";
import { Button } from "../../ui/Button";
import { Notice } from "../../ui/Feedback";
import { ReadOnlyNotice } from "./ReadOnlyNotice";
import type { Editing } from "./useEditing";
import { ownChangeOf } from "./useSeenVersion";

interface Props {
  fn: FunctionDetail;
  editing: Editing;
  comparing: boolean;
  onCompare: () => void;
  onDiscard: () => void;
  onOpen: (path: string) => void;
}

export function CodeNotices({ fn, editing, comparing, onCompare, onDiscard, onOpen }: Props) {
  const { review, stale, dropped, mine } = editing;
  const ownChange = ownChangeOf(fn).value;
  const own = ownChange?.package === fn.package ? ownChange : undefined;
  const suggested =
    review?.files.filter(([path, text]) => mine.find((file) => file.path === path)?.text !== text) ?? [];

  const decide = (
    <>
      <Button small onClick={editing.reject}>
        Reject
      </Button>
      <Button small variant="primary" onClick={editing.accept}>
        Accept
      </Button>
    </>
  );
  const resolve = (
    <>
      <Button small onClick={onCompare}>
        {comparing ? "Back to the editor" : "Compare"}
      </Button>
      <Button small onClick={onDiscard}>
        {own ? "Discard mine" : "Keep theirs"}
      </Button>
      <Button small onClick={() => editing.save(true)}>
        Deploy mine
      </Button>
    </>
  );
  const dismiss = (
    <Button small onClick={() => editing.update({ dropped: [] })}>
      Dismiss
    </Button>
  );

  return (
    <>
      <ReadOnlyNotice fn={fn} />
      {review && (
        <Notice tone="info" actions={decide}>
          {suggested.length ? (
            <>
              The assistant suggests this change to{" "}
              {suggested.map(([path], index) => (
                <>
                  {index > 0 && ", "}
                  <button type="button" class="place" aria-label={`Review ${path}`} onClick={() => onOpen(path)}>
                    {path}
                  </button>
                </>
              ))}
              . You can edit it here. Accepting it does not deploy it.
            </>
          ) : (
            "The assistant's code is the same as yours."
          )}
        </Notice>
      )}
      {stale && (
        <Notice tone="warn" actions={resolve}>
          {own
            ? `${own.what} after these edits began.`
            : "Somebody else deployed this function while you were editing it."}{" "}
          Deploying yours replaces only the files that you changed.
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
