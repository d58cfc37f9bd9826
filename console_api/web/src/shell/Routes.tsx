/** Maps each URL to its page, and loads most pages on first use. */

import { Route, Switch } from "wouter-preact";
import { FunctionList } from "../pages/functions/FunctionList";
import { NotFound } from "../pages/NotFound";
import { lazy } from "../ui/lazy";
import { HOME, NEW_FUNCTION } from "./navigation";

const NewFunction = lazy(async () => (await import("../pages/functions/NewFunction")).NewFunction);
const FunctionPage = lazy(async () => (await import("../pages/function/FunctionPage")).FunctionPage);
const Schedules = lazy(async () => (await import("../pages/triggers/Schedules")).Schedules);
const Usage = lazy(async () => (await import("../pages/usage/Usage")).Usage);
const Resources = lazy(async () => (await import("../pages/Resources")).Resources);
const Audit = lazy(async () => (await import("../pages/Audit")).Audit);
const Workspace = lazy(async () => (await import("../pages/workspace/Workspace")).Workspace);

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
        <NotFound />
      </Route>
    </Switch>
  );
}
