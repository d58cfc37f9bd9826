/** The UI's entry point, which renders the sign-in page or the signed-in console. */

import { computed, effect } from "@preact/signals";
import { QueryClientProvider } from "@tanstack/preact-query";
import { options, render } from "preact";
import { Router, useLocation } from "wouter-preact";
import { queryClient } from "./api/client";
import { SignedIn } from "./pages/sign-in/SignedIn";
import { SignIn } from "./pages/sign-in/SignIn";
import { inWorkspace, SIGNED_IN } from "./shell/navigation";
import { Routes } from "./shell/Routes";
import { Shell } from "./shell/Shell";
import { session } from "./state/session";
import "./styles/index.css";
import "./styles/workspace.css";
import { Toasts } from "./ui/Toasts";

// Run effects at once, not after the paint. A mutation gets its new function in an effect, so a quick Enter would
// otherwise submit the text as it was before the last keystroke.
options.requestAnimationFrame = (runEffects) => queueMicrotask(runEffects);

const user = computed(() => session.value?.namespace);

// Whoever signs in next must see nothing of the last user's.
effect(() => {
  if (user.value) return () => queryClient.clear();
});

function Page() {
  const [path] = useLocation();
  if (path === SIGNED_IN) return <SignedIn />;
  if (!user.value) return <SignIn />;
  return (
    <Shell key={user.value}>
      <Routes />
    </Shell>
  );
}

function App() {
  return (
    <QueryClientProvider client={queryClient}>
      <Router hrefs={(href) => inWorkspace(href)} aroundNav={(navigate, to, how) => navigate(inWorkspace(to), how)}>
        <Page />
      </Router>
      <Toasts />
    </QueryClientProvider>
  );
}

render(<App />, document.getElementById("app") as HTMLElement);
