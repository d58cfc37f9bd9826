/** Signs out, after a question if the tab has unsaved work. */

import { useState } from "preact/hooks";
import { signOut } from "../../api/account";
import { FormDialog } from "../../ui/Dialog";
import { toast } from "../../ui/Toasts";

/** Whatever holds unsaved work objects to the page's unloading. */
const hasUnsavedWork = () => !dispatchEvent(new Event("beforeunload", { cancelable: true }));

async function signOutEverywhere() {
  if (await signOut()) return;
  toast("You are signed out here, but may still be signed in at your company's sign-in.", "warn");
}

/** What a Sign out button does, and the dialog to draw beside it. */
export function useSignOut() {
  const [asking, setAsking] = useState(false);
  const dialog = asking && (
    <FormDialog
      title="Sign out with unsaved changes?"
      action="Sign out"
      danger
      onSubmit={signOutEverywhere}
      onClose={() => setAsking(false)}
    >
      <p>Changes that you have not saved or deployed may be lost.</p>
    </FormDialog>
  );
  return [() => (hasUnsavedWork() ? setAsking(true) : signOutEverywhere()), dialog] as const;
}
