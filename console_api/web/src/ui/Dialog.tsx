/** Modal dialogs that submit a form. */

import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Button, IconButton } from "./Button";
import { ErrorNotice } from "./Feedback";
import { handleSubmit } from "./form";
import { useSlowMutation } from "./useSlowMutation";

/** Opens a <dialog> for as long as it is rendered. The browser then traps the focus, and gives it back. */
export function useModal() {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>(":is(input, select, textarea):enabled")?.focus();
    return () => dialog?.close();
  }, []);
  return ref;
}

interface Props {
  title: string;
  /** The label of the button that submits. */
  action: string;
  /** The dialog closes when this succeeds, and shows the error when it does not. */
  onSubmit: () => Promise<unknown>;
  onClose: () => void;
  danger?: boolean;
  incomplete?: boolean;
  /** Whether closing the dialog still stops a running `onSubmit`. A request that has been sent cannot be called back. */
  stoppable?: boolean;
  children: ComponentChildren;
}

export function FormDialog({ title, action, onSubmit, onClose, danger, incomplete, stoppable, children }: Props) {
  const modal = useModal();
  const closed = useRef(false);
  const close = () => {
    closed.current = true;
    onClose();
  };
  // After it was closed, `onClose` would close a dialog that has been opened since.
  const submission = useSlowMutation({ mutationFn: onSubmit, onSuccess: () => closed.current || onClose() });
  const goesOn = submission.isPending && !stoppable;
  return (
    <dialog ref={modal} aria-label={title} onClose={close}>
      <form onSubmit={handleSubmit(submission.mutate)}>
        <div class="card-head">
          <h2 class="grow">{title}</h2>
          <IconButton label="Close" icon={X} onClick={close} />
        </div>
        <div class="card-body stack">
          {children}
          <ErrorNotice error={submission.error} />
        </div>
        <div class="card-foot">
          {goesOn && <span class="grow muted small">The change goes on if you close this.</span>}
          <Button onClick={close}>{goesOn ? "Close" : "Cancel"}</Button>
          <Button
            type="submit"
            variant={danger ? "danger" : "primary"}
            busy={submission.isPending}
            disabled={incomplete}
          >
            {action}
          </Button>
        </div>
      </form>
    </dialog>
  );
}
