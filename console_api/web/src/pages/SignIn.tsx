/** The sign-in page, which takes an access token or, in test mode, a name. */

import { useMutation, useQuery } from "@tanstack/preact-query";
import { useState } from "preact/hooks";
import { api, changesNothing, dataOf } from "../api/client";
import { useTitle } from "../lib/hooks";
import { Brand, ThemeButton } from "../shell/Brand";
import { beginSession, signOutReason } from "../state/session";
import { Button } from "../ui/Button";
import { RadioGroup } from "../ui/Choices";
import { ErrorNotice, Notice, QueryView } from "../ui/Feedback";
import { asOptions, TextField } from "../ui/Field";
import { handleSubmit } from "../ui/form";

export function SignIn() {
  useTitle("Sign in");
  const methodsQuery = useQuery({ queryKey: ["sign-in"], queryFn: () => dataOf(api.GET("/console/api/auth/methods")) });
  return (
    <main class="sign-in">
      <div class="row">
        <Brand />
        <span class="grow" />
        <ThemeButton />
      </div>
      <div class="sign-in-centre">
        <div class="orbits" aria-hidden="true">
          <i />
          <i />
          <i />
        </div>
        <h1>From idea to URL</h1>
        <p class="muted">Write a function, press deploy, and it answers on your cluster.</p>
        <div class="card">
          <QueryView query={methodsQuery}>
            {({ methods, envs, oidc_issuer }) => (
              <SignInForm byName={methods.every((method) => method === "test")} envs={envs} issuer={oidc_issuer} />
            )}
          </QueryView>
        </div>
      </div>
    </main>
  );
}

function SignInForm({ byName, envs, issuer }: { byName: boolean; envs: string[]; issuer: string | null }) {
  const [typed, setTyped] = useState("");
  const [env, setEnv] = useState(envs[0] ?? "prod");
  const [remember, setRemember] = useState(byName);
  const signIn = useMutation({
    meta: changesNothing,
    async mutationFn() {
      const token = typed.trim().replace(/^Bearer\s+/i, "");
      // It has to travel in a header from here on.
      if (!/^[ -~]+$/.test(token)) throw new Error("Use only unaccented letters, digits and punctuation.");
      const { namespace, email } = await dataOf(api.POST("/console/api/auth", { body: { token, env } }));
      beginSession({ token, env, namespace, email: email || (byName ? token : "") }, remember);
    },
  });
  const about = byName
    ? {
        label: "Name",
        placeholder: "ada",
        hint: "This console is in test mode. Every name gets a workspace of its own.",
      }
    : { label: "Access token", type: "password", hint: `Paste a token from ${issuer ?? "your cloud account"}.` };

  return (
    <form class="card-body stack" onSubmit={handleSubmit(signIn.mutate)}>
      {signOutReason.value && <Notice tone="info">{signOutReason.value}</Notice>}
      <TextField {...about} value={typed} onValue={setTyped} required autofocus />
      {envs.length > 1 && <RadioGroup label="Environment" options={asOptions(envs)} value={env} onValue={setEnv} />}
      <label class="row small">
        <input type="checkbox" checked={remember} onChange={() => setRemember(!remember)} />
        Stay signed in on this browser
      </label>
      <ErrorNotice error={signIn.error} />
      <Button type="submit" variant="primary" busy={signIn.isPending}>
        {signIn.isPending ? "Preparing your workspace…" : "Sign in"}
      </Button>
    </form>
  );
}
