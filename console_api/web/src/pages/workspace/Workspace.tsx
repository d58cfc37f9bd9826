/** The page with the tenant's account, its tokens and the export to Pulumi. */

import { useMutation } from "@tanstack/preact-query";
import { Download, KeyRound } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, changesNothing, dataOf, type Schemas } from "../../api/client";
import { useFunctions } from "../../api/queries";
import { saveFile } from "../../lib/download";
import { plural } from "../../lib/format";
import { canEdit, namespace, session, userName, workspace } from "../../state/session";
import { Button } from "../../ui/Button";
import { Copyable } from "../../ui/Copy";
import { FormDialog } from "../../ui/Dialog";
import { ErrorNotice, Notice } from "../../ui/Feedback";
import { Card, PageHead } from "../../ui/Layout";
import { ApiTokens } from "./ApiTokens";

export function Workspace() {
  const team = workspace.value?.team;
  return (
    <>
      <PageHead
        title="Workspace"
        about={`${team ? "The team's" : "Your"} namespace, and the ways into it from outside the console.`}
      />
      <div class="stack narrow">
        <Export />
        <ApiTokens />
        <GatewayToken />
        <Card title="Account">
          <dl class="card-body facts">
            <dt>Signed in as</dt>
            <dd>{userName.value}</dd>
            <dt>Workspace</dt>
            <dd>{team ? `The team ${team}, as ${canEdit.value ? "an editor" : "a viewer"}` : "Personal"}</dd>
            <dt>Environment</dt>
            <dd>{session.value?.env}</dd>
            <dt>Namespace</dt>
            <dd>{namespace.value}</dd>
            <dt>API</dt>
            <dd>
              <a href="/console/api/openapi.json" target="_blank" rel="noreferrer">
                OpenAPI document
              </a>
            </dd>
          </dl>
        </Card>
      </div>
    </>
  );
}

function Export() {
  const expiring = useFunctions().data?.filter((fn) => fn.expires_at).length;
  const download = useMutation({
    meta: changesNothing,
    async mutationFn() {
      saveFile(await dataOf(api.GET("/console/api/export", { parseAs: "blob" })), `${namespace.value}-pulumi.zip`);
    },
  });
  const action = (
    <Button variant="primary" icon={Download} busy={download.isPending} onClick={() => download.mutate()}>
      Export to Pulumi
    </Button>
  );

  return (
    <Card title="Infrastructure as code" actions={action}>
      <div class="card-body stack">
        <p>
          Download a Pulumi project with your functions' code. Its first <code>pulumi up</code> adopts them as they are,
          and from then on they are read-only here. It holds no variable's value; its README says how to go on.
        </p>
        {expiring ? (
          <Notice tone="info">It leaves out {plural(expiring, "function")} with a time to live.</Notice>
        ) : null}
        <ErrorNotice error={download.error} />
      </div>
    </Card>
  );
}

function GatewayToken() {
  const [confirming, setConfirming] = useState(false);
  const [issued, setIssued] = useState<Schemas["GatewayToken"]>();
  const issue = async () => setIssued(await dataOf(api.POST("/console/api/gateway-token")));
  const action = canEdit.value && (
    <Button icon={KeyRound} onClick={() => setConfirming(true)}>
      Issue a token
    </Button>
  );
  const url = issued?.url ?? `${location.origin}/fission-function/${namespace.value}`;

  return (
    <Card title="Gateway token" actions={action}>
      <div class="card-body stack">
        <p>Lets webhooks and other services call this workspace's functions by name, and no others.</p>
        {issued && (
          <>
            <Notice tone="warn">Copy the token now. It is not shown again.</Notice>
            <Copyable text={issued.token} what="the token" />
          </>
        )}
        <Copyable text={`curl -H "X-Gateway-Token: $GATEWAY_TOKEN" \\\n  ${url}/FUNCTION`} what="the command" />
      </div>
      {confirming && (
        <FormDialog
          title="Issue a new gateway token?"
          action="Issue token"
          onSubmit={issue}
          onClose={() => setConfirming(false)}
        >
          <p>If the workspace already has one, it stops working. Schedules and queue triggers are not affected.</p>
        </FormDialog>
      )}
    </Card>
  );
}
