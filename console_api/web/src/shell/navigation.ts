/** The URLs of the console's pages, and the links in its sidebar. */

import { Boxes, Building2, CalendarClock, ChartColumn, ScrollText, SquareFunction } from "lucide-preact";
import { askedWorkspace, WORKSPACE_PARAMETER } from "../state/session";

export const HOME = "/console/";
export const NEW_FUNCTION = "/console/new";
export const SIGNED_IN = "/console/signed-in";

export const NAV_LINKS = [
  { href: HOME, label: "Functions", icon: SquareFunction },
  { href: "/cron/", label: "Schedules", icon: CalendarClock },
  { href: "/console/usage", label: "Usage", icon: ChartColumn },
  { href: "/console/resources", label: "Resources", icon: Boxes },
  { href: "/console/audit", label: "Audit log", icon: ScrollText },
  { href: "/console/workspace", label: "Workspace", icon: Building2 },
];

export const functionHref = (name: string, tab = "") =>
  `/console/functions/${encodeURIComponent(name)}${tab && `/${tab}`}`;

/** Names a team's workspace in an address, so that it opens the same page in a new tab, or for a colleague. */
export function inWorkspace(href: string, namespace = askedWorkspace): string {
  if (!namespace) return href;
  const url = new URL(href, location.href);
  url.searchParams.set(WORKSPACE_PARAMETER, namespace);
  return url.pathname + url.search + url.hash;
}
