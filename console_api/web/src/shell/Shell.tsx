import { LogOut, Search } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useErrorBoundary, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Link, useLocation } from "wouter-preact";
import { MOD, useShortcut } from "../lib/hooks";
import { endSession, session } from "../state/session";
import { Button, IconButton } from "../ui/Button";
import { ErrorNotice } from "../ui/States";
import { Brand, ThemeButton } from "./Brand";
import { Palette } from "./Palette";
import { HOME, PLACES } from "./places";

export function Shell({ children }: { children: ComponentChildren }) {
  const [path] = useLocation();
  const [searching, setSearching] = useState(false);
  const main = useRef<HTMLElement>(null);
  const current = PLACES.find(({ href }) => href !== HOME && path.startsWith(href))?.href ?? HOME;
  // A function's tabs are one page.
  const page = path.split("/").slice(0, 4).join("/");
  const lastPage = useRef(page);

  useShortcut("mod+k", () => setSearching(true));

  // What a browser does by itself when it loads a page.
  useLayoutEffect(() => {
    if (lastPage.current === page) return;
    lastPage.current = page;
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [page]);

  return (
    <div class="shell">
      <header class="sidebar">
        <a class="button skip-link" href="#main">
          Skip to content
        </a>
        <Brand />
        <Button class="button jump" icon={Search} onClick={() => setSearching(true)}>
          <span class="grow">Jump to…</span>
          <kbd>{MOD} K</kbd>
        </Button>
        <nav aria-label="Main">
          {PLACES.map(({ href, label, icon: Icon }) => (
            <Link key={href} href={href} aria-current={href === current ? "page" : undefined}>
              <Icon />
              {label}
            </Link>
          ))}
        </nav>
        <div class="account">
          <div class="grow small">
            <div class="truncate" title={session.value?.email}>
              <strong>{session.value?.email || "Signed in"}</strong>
            </div>
            <div class="muted">{session.value?.env}</div>
          </div>
          <ThemeButton />
          <IconButton label="Sign out" icon={LogOut} onClick={() => endSession()} />
        </div>
      </header>
      <main id="main" ref={main} tabIndex={-1}>
        <Contained key={page}>{children}</Contained>
      </main>
      {searching && <Palette onClose={() => setSearching(false)} />}
    </div>
  );
}

/** A page that fails to draw leaves the navigation working. */
function Contained({ children }: { children: ComponentChildren }) {
  const [error] = useErrorBoundary((caught) => console.error(caught));
  if (!error) return <>{children}</>;
  const reload = (
    <Button small onClick={() => location.reload()}>
      Reload
    </Button>
  );
  return (
    <ErrorNotice error={`This page failed to draw. Unsaved code is kept if you reload.\n${error}`} actions={reload} />
  );
}
