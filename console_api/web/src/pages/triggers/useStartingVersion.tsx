/** Keeps the version that a dialog was opened on, so that saving it cannot undo a change made elsewhere. */

import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { hasStatus } from "../../api/client";
import { Button } from "../../ui/Button";
import { Notice } from "../../ui/Feedback";

type Headers = Record<string, string>;

/**
 * `latest` is the etag that the page has now, and `theirs` says what that version holds.
 *
 * `send` makes a request with the first etag. After a conflict, `conflict` shows the other change, and offers to
 * submit the form over it.
 */
export function useStartingVersion(latest: string | undefined, theirs: ComponentChildren, overwrite: string) {
  const version = useRef(latest);
  const [refused, setRefused] = useState(false);

  async function send<T>(request: (headers: Headers) => Promise<T>): Promise<T> {
    setRefused(false);
    try {
      return await request(version.current ? { "If-Match": version.current } : {});
    } catch (error) {
      setRefused(hasStatus(error, 412));
      throw error;
    }
  }

  // Not a submit button, which Enter in any field would press.
  const submitOverLatest = (event: { currentTarget: HTMLButtonElement }) => {
    version.current = latest;
    event.currentTarget.form?.requestSubmit();
  };
  const action = (
    <Button small onClick={submitOverLatest}>
      {overwrite}
    </Button>
  );
  const conflict = refused && latest && latest !== version.current && (
    <Notice tone="warn" actions={action}>
      Their version: {theirs}
    </Notice>
  );
  return { send, conflict };
}
