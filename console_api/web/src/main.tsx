/** The UI's entry point, which renders the sign-in page or the signed-in console. */

import { effect } from "@preact/signals";
import { QueryClientProvider } from "@tanstack/preact-query";
import { options, render } from "preact";
import { queryClient } from "./api/client";
import { SignIn } from "./pages/SignIn";
import { Routes } from "./shell/Routes";
import { Shell } from "./shell/Shell";
import { session } from "./state/session";
import "./styles/index.css";
import { Toasts } from "./ui/Toasts";

// Run effects at once, not after the paint. A mutation gets its new function in an effect, so a quick Enter would
// otherwise submit the text as it was before the last keystroke.
options.requestAnimationFrame = (runEffects) => queueMicrotask(runEffects);

// Whoever signs in next must see nothing of the last tenant's.
effect(() => {
  if (!session.value) queryClient.clear();
});

function App() {
  return (
    <QueryClientProvider client={queryClient}>
      {session.value ? (
        <Shell>
          <Routes />
        </Shell>
      ) : (
        <SignIn />
      )}
      <Toasts />
    </QueryClientProvider>
  );
}

render(<App />, document.getElementById("app") as HTMLElement);
