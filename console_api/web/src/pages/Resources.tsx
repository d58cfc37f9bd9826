/** The page that lists the tenant's Fission Environments and Packages. */

import { Boxes, Package } from "lucide-preact";
import { useState } from "preact/hooks";
import { Link } from "wouter-preact";
import { api } from "../api/client";
import { usePolled } from "../api/queries";
import { count } from "../lib/format";
import { functionHref } from "../shell/navigation";
import { Badge, LanguageIcon, type Tone } from "../ui/Badges";
import { Button } from "../ui/Button";
import { EmptyState, QueryView } from "../ui/Feedback";
import { Card, PageHead, Table } from "../ui/Layout";
import { RelativeTime } from "../ui/Time";

const PACKAGES_AT_ONCE = 100;
const MAX_LINKS = 3;
const BUILDS: Record<string, [Tone, string]> = {
  none: ["neutral", "Not needed"],
  succeeded: ["good", "Built"],
  failed: ["bad", "Failed"],
  pending: ["info", "Waiting"],
  running: ["info", "Building"],
};

export function Resources() {
  return (
    <>
      <PageHead
        title="Resources"
        about="The Fission objects behind your functions. The console makes and removes them for you."
      />
      <Environments />
      <Packages />
    </>
  );
}

function Environments() {
  const query = usePolled(["environments"], () => api.GET("/console/api/environments"));
  return (
    <Card title="Environments" about="A language's runtime, and its builder once something needs building.">
      <QueryView query={query}>
        {(environments) =>
          environments.length ? (
            <Table
              label="Environments"
              columns={["Environment", ["Images", "wide-only"], ["Pool", "wide-only"], "Used by"]}
            >
              {environments.map((environment) => (
                <tr key={environment.name}>
                  <td>
                    <div class="row">
                      <LanguageIcon language={environment.language} />
                      <span class="name">{environment.name}</span>
                    </div>
                  </td>
                  <td class="mono muted wide-only anywhere">
                    <div>{environment.image}</div>
                    <div>{environment.builder_image}</div>
                  </td>
                  <td class="wide-only">{environment.poolsize ?? "–"}</td>
                  <UsedBy functions={environment.functions} />
                </tr>
              ))}
            </Table>
          ) : (
            <EmptyState icon={Boxes} title="No environments">
              Each language gets one with its first function.
            </EmptyState>
          )
        }
      </QueryView>
    </Card>
  );
}

function Packages() {
  const [limit, setLimit] = useState(PACKAGES_AT_ONCE);
  const query = usePolled(["packages"], () => api.GET("/console/api/packages"));
  return (
    <Card title="Packages" about="The code that is live. Earlier deploys are on each function's Revisions tab.">
      <QueryView query={query}>
        {(packages) =>
          packages.length ? (
            <Table
              label="Packages"
              columns={["Package", "Build", ["Environment", "wide-only"], "Used by", ["Created", "wide-only"]]}
            >
              {packages.slice(0, limit).map((each) => {
                const [tone, label] = BUILDS[each.status] ?? ["neutral", each.status];
                return (
                  <tr key={each.name}>
                    <td>
                      <span class="name">{each.name}</span>
                      {each.build_log.trim() && (
                        <details class="small">
                          <summary class="muted">Build log</summary>
                          <pre class="output build-log" tabIndex={0}>
                            {each.build_log}
                          </pre>
                        </details>
                      )}
                    </td>
                    <td>
                      <Badge tone={tone}>{label}</Badge>
                    </td>
                    <td class="wide-only">{each.environment}</td>
                    <UsedBy functions={each.functions} />
                    <td class="muted wide-only">
                      <RelativeTime at={each.created_at} />
                    </td>
                  </tr>
                );
              })}
            </Table>
          ) : (
            <EmptyState icon={Package} title="No packages">
              Deploying a function makes one.
            </EmptyState>
          )
        }
      </QueryView>
      {(query.data?.length ?? 0) > limit && (
        <div class="card-foot">
          <Button onClick={() => setLimit(limit + PACKAGES_AT_ONCE)}>Show more</Button>
        </div>
      )}
    </Card>
  );
}

function UsedBy({ functions }: { functions: string[] }) {
  return (
    <td>
      <div class="row wrap">
        {functions.slice(0, MAX_LINKS).map((name) => (
          <Link key={name} href={functionHref(name)}>
            {name}
          </Link>
        ))}
        {functions.length > MAX_LINKS && <span class="muted">and {count(functions.length - MAX_LINKS)} more</span>}
        {!functions.length && <span class="muted">Nothing</span>}
      </div>
    </td>
  );
}
