import { Compass } from "lucide-preact";
import { Link, Route, Switch } from "wouter-preact";
import { useTitle } from "../lib/hooks";
import { FunctionList } from "../pages/functions/FunctionList";
import { lazy } from "../ui/lazy";
import { Empty } from "../ui/States";
import { HOME, NEW_FUNCTION } from "./places";

const NewFunction = lazy(async () => (await import("../pages/functions/NewFunction")).NewFunction);
const FunctionPage = lazy(async () => (await import("../pages/function/FunctionPage")).FunctionPage);
const Schedules = lazy(async () => (await import("../pages/triggers/Schedules")).Schedules);
const Usage = lazy(async () => (await import("../pages/usage/Usage")).Usage);
const Resources = lazy(async () => (await import("../pages/Resources")).Resources);
const Audit = lazy(async () => (await import("../pages/Audit")).Audit);
const Workspace = lazy(async () => (await import("../pages/Workspace")).Workspace);

export function Routes() {
  return (
    <Switch>
      <Route path={HOME} component={FunctionList} />
      <Route path={NEW_FUNCTION} component={NewFunction} />
      <Route path="/console/functions/:name/:tab?">{({ name, tab }) => <FunctionPage name={name} tab={tab} />}</Route>
      <Route path="/cron/" component={Schedules} />
      <Route path="/console/usage" component={Usage} />
      <Route path="/console/resources" component={Resources} />
      <Route path="/console/audit" component={Audit} />
      <Route path="/console/workspace" component={Workspace} />
      <Route>
        <Lost />
      </Route>
    </Switch>
  );
}

export function Lost({ title = "There is no such page", advice = "The address may be mistyped, or out of date." }) {
  useTitle("Not found");
  const home = (
    <Link class="button" href={HOME}>
      Go to your functions
    </Link>
  );
  return (
    <div class="card">
      <h1 class="visually-hidden">Not found</h1>
      <Empty icon={Compass} title={title} actions={home}>
        {advice}
      </Empty>
    </div>
  );
}
