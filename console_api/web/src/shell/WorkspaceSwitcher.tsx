/** The choice between the personal workspace and those of the user's teams. */

import { Users } from "lucide-preact";
import { type Membership, workspace, workspaces } from "../state/session";
import { EmptyState } from "../ui/Feedback";
import { PageHead } from "../ui/Layout";
import { HOME, inWorkspace, NAV_LINKS } from "./navigation";

const labelOf = ({ team, role }: Membership) => `${team ?? "Personal"}${role === "viewer" ? " (viewer)" : ""}`;

export function WorkspaceSwitcher() {
  const all = workspaces.value;
  const open = workspace.value?.namespace ?? "";
  if (all.length < 2) return null;
  const switchTo = (namespace: string) => {
    // A function's page has no counterpart in another workspace, but the others have.
    const page = NAV_LINKS.find(({ href }) => href === location.pathname)?.href ?? HOME;
    location.assign(namespace === all[0]?.namespace ? page : inWorkspace(page, namespace));
  };
  return (
    <select
      class="input workspace-switcher"
      aria-label="Open workspace"
      value={open}
      // The user may choose to stay with unsaved work, so the control shows the open workspace until the page is left.
      onChange={({ currentTarget: control }) => {
        switchTo(control.value);
        control.value = open;
      }}
    >
      {!open && <option value="">Choose…</option>}
      {all.map((each) => (
        <option key={each.namespace} value={each.namespace}>
          {labelOf(each)}
        </option>
      ))}
    </select>
  );
}

/** Shown when the address names a workspace that is not the user's. */
export function ForeignWorkspace() {
  const home = (
    <a class="button" href={HOME}>
      Open your own workspace
    </a>
  );
  return (
    <>
      <PageHead title="Not your workspace" />
      <EmptyState icon={Users} title="You are not a member of this team" actions={home}>
        Ask for a place in its group, and then sign in again.
      </EmptyState>
    </>
  );
}
