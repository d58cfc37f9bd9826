/** The URLs of the console's pages, and the links in its sidebar. */

import { Boxes, Building2, CalendarClock, ChartColumn, ScrollText, SquareFunction } from "lucide-preact";

export const HOME = "/console/";
export const NEW_FUNCTION = "/console/new";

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
