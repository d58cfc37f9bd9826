/** The page that a sign-in at the issuer ends on. It stores the session, and goes on to the page that was asked for. */

import { useMutation } from "@tanstack/preact-query";
import { RotateCw } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { signIn } from "../../api/account";
import { ApiError, changesNothing } from "../../api/client";
import { HOME, SIGNED_IN } from "../../shell/navigation";
import { Button } from "../../ui/Button";
import { ErrorNotice, Notice } from "../../ui/Feedback";
import { SignInFrame } from "./SignIn";
import { SignInForm } from "./SignInForm";

const TOO_LATE = "That sign-in took too long, or began in another browser. Sign in again, with cookies allowed.";
const FAILURES = new Map([
  ["denied", "The sign-in was cancelled, or your account may not use this console."],
  ["refused", "The sign-in was refused. If that happens again, the console's operator will find the cause in its log."],
  ["unavailable", "The sign-in service is not answering. Try again shortly."],
]);

/** Anybody can write a link to this page, so only a page of the UI is followed. */
function ownPage(address: string | null): string {
  const url = new URL(address?.match(/^\/(console|cron)\//) ? address : HOME, location.origin);
  return /^\/(console|cron)\/(?!api\/)/.test(url.pathname) ? url.pathname + url.search : HOME;
}

export function SignedIn() {
  const [outcome] = useState(() => new URLSearchParams(location.hash.slice(1)));
  const key = outcome.get("key");
  const returnTo = ownPage(outcome.get("return_to"));
  const leave = () => (returnTo === SIGNED_IN ? close() : location.replace(returnTo));
  const finish = useMutation({
    meta: changesNothing,
    mutationFn: (key: string) => signIn({ key, env: outcome.get("env") ?? "prod" }, true),
    onSuccess: leave,
  });
  useEffect(() => {
    history.replaceState(null, "", SIGNED_IN);
    if (key) finish.mutate(key);
  }, []);

  if (key && !finish.error) {
    const done = finish.isSuccess && returnTo === SIGNED_IN;
    return (
      <SignInFrame>
        <div class="card-body">
          <Notice tone="info">{done ? "You are signed in. Close this window." : "Preparing your workspace…"}</Notice>
        </div>
      </SignInFrame>
    );
  }
  const mayPass = finish.error instanceof ApiError && ![401, 403].includes(finish.error.status);
  const retry = key && mayPass && (
    <Button small icon={RotateCw} onClick={() => finish.mutate(key)}>
      Try again
    </Button>
  );
  const error = finish.error ?? FAILURES.get(outcome.get("error") ?? "") ?? TOO_LATE;
  return (
    <SignInFrame>
      <SignInForm returnTo={returnTo} notice={<ErrorNotice error={error} actions={retry} />} onSignedIn={leave} />
    </SignInFrame>
  );
}
