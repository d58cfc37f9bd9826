/** The logo and the theme button, which the sidebar and the sign-in page share. */

import { Moon, Sun } from "lucide-preact";
import { Link } from "wouter-preact";
import { theme, toggleTheme } from "../state/theme";
import { IconButton } from "../ui/Button";
import logo from "./logo.svg";
import { HOME } from "./navigation";

export function Brand() {
  return (
    <Link href={HOME} class="brand">
      <img src={logo} width={26} height={26} alt="" />
      <span>
        Fission <span class="muted">Console</span>
      </span>
    </Link>
  );
}

export function ThemeButton() {
  const dark = theme.value === "dark";
  return (
    <IconButton label={`Use the ${dark ? "light" : "dark"} theme`} icon={dark ? Sun : Moon} onClick={toggleTheme} />
  );
}
