/** The notice above a suggestion of the assistant's, which accepts or rejects it. */

import { useState } from "preact/hooks";
import { someOf } from "../../lib/format";
import { Button } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { Notice } from "../../ui/Feedback";
import { changedSince, type Review } from "./conversation";
import type { Editing } from "./useEditing";

interface Props {
  review: Review;
  editing: Editing;
  onOpen: (path: string) => void;
}

export function ReviewNotice({ review, editing, onOpen }: Props) {
  const [rejecting, setRejecting] = useState(false);
  const { mine } = editing;
  const suggested = review.files.filter(([path, text]) => mine.find((file) => file.path === path)?.text !== text);
  const replaced = changedSince(review, mine);
  const decide = (
    <>
      <Button small onClick={review.typedIn ? () => setRejecting(true) : editing.reject}>
        Reject
      </Button>
      <Button small variant="primary" onClick={editing.accept}>
        Accept
      </Button>
    </>
  );

  return (
    <>
      <Notice tone={replaced.length ? "warn" : "info"} actions={decide}>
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
            {replaced.length > 0 && ` It replaces what has changed in ${someOf(replaced)} since you asked.`}
          </>
        ) : (
          "The assistant's code is the same as yours."
        )}
      </Notice>
      {rejecting && (
        <FormDialog
          title="Reject the change, with what you typed?"
          action="Reject"
          danger
          onSubmit={async () => editing.reject()}
          onClose={() => setRejecting(false)}
        >
          <p>You have typed in the assistant's change. That text goes with it.</p>
        </FormDialog>
      )}
    </>
  );
}
