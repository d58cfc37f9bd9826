/** The dialog that covers a page whose sign-in has expired, so that nothing on the page is lost. */

import { SIGNED_IN } from "../../shell/navigation";
import { Button } from "../../ui/Button";
import { useModal } from "../../ui/Dialog";
import { Notice } from "../../ui/Feedback";
import { SignInForm } from "./SignInForm";

export function SignInAgain({ onSignOut }: { onSignOut: () => void }) {
  const modal = useModal();
  const notice = <Notice tone="info">Your sign-in has expired. Sign in again to carry on where you were.</Notice>;
  // Esc closes any dialog, but the page cannot work without this one.
  const reopen = () => modal.current?.isConnected && modal.current.showModal();
  return (
    <dialog ref={modal} aria-label="Sign in again" onClose={reopen}>
      <div class="card-head">
        <h2 class="grow">Sign in again</h2>
        <Button small variant="quiet" onClick={onSignOut}>
          Sign out
        </Button>
      </div>
      <SignInForm returnTo={SIGNED_IN} notice={notice} />
    </dialog>
  );
}
