/** The page for an address that leads nowhere, or to a function that does not exist. */

import { Compass } from "lucide-preact";
import { Link } from "wouter-preact";
import { useTitle } from "../lib/hooks";
import { HOME } from "../shell/navigation";
import { EmptyState } from "../ui/Feedback";

export function NotFound({ title = "There is no such page", advice = "The address may be mistyped, or out of date." }) {
  useTitle("Not found");
  const home = (
    <Link class="button" href={HOME}>
      Go to your functions
    </Link>
  );
  return (
    <div class="card">
      <h1 class="visually-hidden">Not found</h1>
      <EmptyState icon={Compass} title={title} actions={home}>
        {advice}
      </EmptyState>
    </div>
  );
}
