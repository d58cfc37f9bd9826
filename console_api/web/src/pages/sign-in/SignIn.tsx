/** The sign-in page. */

import type { ComponentChildren } from "preact";
import { useTitle } from "../../lib/hooks";
import { Brand, ThemeButton } from "../../shell/Brand";
import { SignInForm } from "./SignInForm";

export const SignIn = () => (
  <SignInFrame>
    <SignInForm returnTo={location.pathname + location.search} />
  </SignInFrame>
);

export function SignInFrame({ children }: { children: ComponentChildren }) {
  useTitle("Sign in");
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
        <div class="card">{children}</div>
      </div>
    </main>
  );
}
