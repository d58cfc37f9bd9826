/** The frame around every signed-in page: the sidebar and the main area. */

import { LogOut, Search } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useErrorBoundary, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Link, useLocation } from "wouter-preact";
import { useAccount } from "../api/account";
import { MOD, useShortcut } from "../lib/hooks";
import { SignInAgain } from "../pages/sign-in/SignInAgain";
import { useSignOut } from "../pages/sign-in/SignOut";
import { expired, session, userName, workspace } from "../state/session";
import { Button, IconButton } from "../ui/Button";
import { QueryView, ReloadNotice } from "../ui/Feedback";
import { Brand, ThemeButton } from "./Brand";
import { CommandPalette } from "./CommandPalette";
import { HOME, NAV_LINKS } from "./navigation";
import { ForeignWorkspace, WorkspaceSwitcher } from "./WorkspaceSwitcher";

export function Shell({ children }: { children: ComponentChildren }) {
  const [path] = useLocation();
  const [searching, setSearching] = useState(false);
  const main = useRef<HTMLElement>(null);
  const current = NAV_LINKS.find(({ href }) => href !== HOME && path.startsWith(href))?.href ?? HOME;
  // A function's tabs are one page.
  const page = path.split("/").slice(0, 4).join("/");
  const lastPage = useRef(page);
  const account = useAccount();
  const [signOut, signOutDialog] = useSignOut();

  useShortcut("mod+k", () => setSearching(true));

  // Reset the scroll position and the focus, as a browser does when it loads a page.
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
        <WorkspaceSwitcher />
        <Button class="button jump" icon={Search} onClick={() => setSearching(true)}>
          <span class="grow">Jump to…</span>
          <kbd>{MOD} K</kbd>
        </Button>
        <nav aria-label="Main">
          {NAV_LINKS.map(({ href, label, icon: Icon }) => (
            <Link key={href} href={href} aria-current={href === current ? "page" : undefined}>
              <Icon />
              {label}
            </Link>
          ))}
        </nav>
        <div class="account">
          <div class="grow small">
            <div class="truncate" title={userName.value}>
              <strong>{userName.value || "Signed in"}</strong>
            </div>
            <div class="muted">{session.value?.env}</div>
          </div>
          <ThemeButton />
          <IconButton label="Sign out" icon={LogOut} onClick={signOut} />
        </div>
      </header>
      <main id="main" ref={main} tabIndex={-1}>
        {workspace.value ? (
          <ErrorBoundary key={page}>{children}</ErrorBoundary>
        ) : (
          <QueryView query={account}>{() => <ForeignWorkspace />}</QueryView>
        )}
      </main>
      {expired.value && <SignInAgain onSignOut={signOut} />}
      {signOutDialog}
      {searching && <CommandPalette onClose={() => setSearching(false)} />}
    </div>
  );
}

/** Shows an error in place of a page that fails to render, so that the navigation keeps working. */
function ErrorBoundary({ children }: { children: ComponentChildren }) {
  const [error] = useErrorBoundary((caught) => console.error(caught));
  if (!error) return <>{children}</>;
  return <ReloadNotice error={`This page failed to draw. Unsaved code is kept if you reload.\n${error}`} />;
}
