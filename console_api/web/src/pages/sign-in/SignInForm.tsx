/** The ways to sign in: the issuer's button, a pasted token or, in test mode, a name. */

import { useMutation } from "@tanstack/preact-query";
import { LogIn } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { signIn, useSignInMethods } from "../../api/account";
import { changesNothing, type Schemas } from "../../api/client";
import { SIGNED_IN } from "../../shell/navigation";
import { session } from "../../state/session";
import { browserStore } from "../../state/storage";
import { Button } from "../../ui/Button";
import { RadioGroup } from "../../ui/Choices";
import { ErrorNotice, QueryView } from "../../ui/Feedback";
import { asOptions, TextField } from "../../ui/Field";
import { handleSubmit } from "../../ui/form";

interface Props {
  /** The page that the issuer's sign-in comes back to. With SIGNED_IN, it gets a window of its own. */
  returnTo: string;
  notice?: ComponentChildren;
  onSignedIn?: () => void;
}

type Methods = Schemas["SignInMethods"];

export function SignInForm(props: Props) {
  return <QueryView query={useSignInMethods()}>{(methods) => <Choices {...props} methods={methods} />}</QueryView>;
}

function Choices({ methods, returnTo, notice, onSignedIn }: Props & { methods: Methods }) {
  const { envs, login_url } = methods;
  const [env, setEnv] = useState(session.peek()?.env ?? envs[0] ?? "prod");
  const [pasting, setPasting] = useState(Boolean(session.peek()?.token));
  const toIssuer = () => {
    const address = `${login_url}?${new URLSearchParams({ env, return_to: returnTo })}`;
    // A page with work in it stays open, and hears of the new session through the browser's storage.
    if (returnTo === SIGNED_IN) open(address, "_blank", "popup,width=560,height=720");
    else location.assign(address);
  };

  return (
    <div class="card-body stack">
      {notice}
      {envs.length > 1 && <RadioGroup label="Environment" options={asOptions(envs)} value={env} onValue={setEnv} />}
      {login_url && !pasting ? (
        <Button variant="primary" icon={LogIn} onClick={toIssuer} autofocus>
          Sign in
        </Button>
      ) : (
        <TokenForm methods={methods} env={env} onSignedIn={onSignedIn} />
      )}
      {login_url && (
        <Button variant="quiet" small onClick={() => setPasting(!pasting)}>
          {pasting ? "Use your company's sign-in" : "Use a token"}
        </Button>
      )}
    </div>
  );
}

function TokenForm({ methods, env, onSignedIn }: { methods: Methods; env: string; onSignedIn?: () => void }) {
  const byName = methods.methods.every((method) => method === "test");
  const [typed, setTyped] = useState("");
  const [remember, setRemember] = useState(browserStore.get<boolean>("stay-signed-in") ?? byName);
  const submission = useMutation({
    meta: changesNothing,
    async mutationFn() {
      const token = typed.trim().replace(/^Bearer\s+/i, "");
      // It has to travel in a header from here on.
      if (!/^[ -~]+$/.test(token))
        throw new Error(
          byName
            ? "Use only unaccented letters, digits and punctuation."
            : "This is not a token. Check that you copied all of it, and nothing else.",
        );
      await signIn({ token, env }, remember);
      browserStore.set("stay-signed-in", remember);
      onSignedIn?.();
    },
  });
  const about = byName
    ? {
        label: "Name",
        placeholder: "ada",
        hint: "This console is in test mode. Every name gets a workspace of its own.",
      }
    : {
        label: "Access token",
        type: "password",
        hint: `Paste a token from ${methods.oidc_issuer ?? "your cloud account"}.`,
      };

  return (
    <form class="stack" onSubmit={handleSubmit(submission.mutate)}>
      <TextField {...about} value={typed} onValue={setTyped} required autofocus />
      <label class="row small">
        <input type="checkbox" checked={remember} onChange={() => setRemember(!remember)} />
        Stay signed in on this browser
      </label>
      <ErrorNotice error={submission.error} />
      <Button type="submit" variant="primary" busy={submission.isPending}>
        {submission.isPending ? "Preparing your workspace…" : "Sign in"}
      </Button>
    </form>
  );
}
