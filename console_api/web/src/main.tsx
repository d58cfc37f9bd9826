import { effect } from "@preact/signals";
import { QueryClientProvider } from "@tanstack/preact-query";
import { options, render } from "preact";
import { queries } from "./api/client";
import { SignIn } from "./pages/SignIn";
import { Routes } from "./shell/Routes";
import { Shell } from "./shell/Shell";
import { session } from "./state/session";
import "./styles/index.css";
import { Toasts } from "./ui/Toasts";

// A mutation takes its new function in an effect. Run after the paint, a quick Enter would submit the text before last.
options.requestAnimationFrame = (runEffects) => queueMicrotask(runEffects);

// Whoever signs in next must see nothing of the last tenant's.
effect(() => {
  if (!session.value) queries.clear();
});

function App() {
  return (
    <QueryClientProvider client={queries}>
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
