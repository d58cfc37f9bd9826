/** The card that lists, makes and revokes the workspace's API tokens. */

import { Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, dataOf, type Schemas } from "../../api/client";
import { byName, usePolled } from "../../api/queries";
import { nameProblem } from "../../lib/names";
import { now } from "../../state/clock";
import { canEdit, workspace } from "../../state/session";
import { Badge } from "../../ui/Badges";
import { Button } from "../../ui/Button";
import { Copyable } from "../../ui/Copy";
import { FormDialog } from "../../ui/Dialog";
import { Notice, QueryView } from "../../ui/Feedback";
import { type Option, SelectField, TextField } from "../../ui/Field";
import { Card, Table } from "../../ui/Layout";
import { RelativeTime } from "../../ui/Time";

type ApiToken = Schemas["ApiToken"];
type Issued = Schemas["IssuedApiToken"];

const ROLES: Option[] = [
  ["editor", "Editor: deploys, changes and calls functions"],
  ["viewer", "Viewer: only reads, and sees no variable's value"],
];

export function ApiTokens() {
  const query = usePolled(["api-tokens"], ({ signal }) => api.GET("/console/api/tokens", { signal }));
  const [creating, setCreating] = useState(false);
  const [issued, setIssued] = useState<Issued>();
  const [revoking, setRevoking] = useState<string>();
  const revoke = async (name: string) => {
    await api.DELETE("/console/api/tokens/{name}", byName(name));
    if (issued?.name === name) setIssued(undefined);
  };
  const action = canEdit.value && (
    <Button icon={Plus} onClick={() => setCreating(true)}>
      New API token
    </Button>
  );

  return (
    <Card title="API tokens" actions={action}>
      <div class="card-body stack">
        <p>
          Let scripts and CI use the console's API in this workspace. The audit log names the token, and who made it.
          {!canEdit.value && " Only an editor can make one."}
        </p>
        {issued && (
          <>
            <Notice tone="warn">Copy the token {issued.name} now. It is not shown again.</Notice>
            <Copyable text={issued.token} what="the API token" />
            <Copyable
              text={`curl -H "Authorization: Bearer $FISSION_TOKEN" \\\n  ${location.origin}/console/api/functions`}
              what="the API call"
            />
          </>
        )}
      </div>
      <QueryView query={query}>
        {(tokens) =>
          tokens.length > 0 && (
            <Table label="API tokens" columns={["Name", "Expires", ["Last used", "wide-only"], ""]}>
              {tokens.map((token) => (
                <TokenRow key={token.name} token={token} onRevoke={() => setRevoking(token.name)} />
              ))}
            </Table>
          )
        }
      </QueryView>
      {creating && <NewToken onIssued={setIssued} onClose={() => setCreating(false)} />}
      {revoking && (
        <FormDialog
          title={`Revoke ${revoking}?`}
          action="Revoke"
          danger
          onSubmit={() => revoke(revoking)}
          onClose={() => setRevoking(undefined)}
        >
          <p>Whatever uses this token stops working at once.</p>
        </FormDialog>
      )}
    </Card>
  );
}

function TokenRow({ token, onRevoke }: { token: ApiToken; onRevoke: () => void }) {
  return (
    <tr>
      <td>
        <span class="name anywhere">{token.name}</span>
        <div class="muted small anywhere">
          {token.role === "viewer" ? "Viewer" : "Editor"}, made by {token.created_by}
        </div>
      </td>
      <td>
        {Date.parse(token.expires_at) > now.value ? (
          <RelativeTime at={token.expires_at} />
        ) : (
          <Badge tone="bad">Expired</Badge>
        )}
      </td>
      <td class="wide-only muted">{token.last_used_at ? <RelativeTime at={token.last_used_at} /> : "Never"}</td>
      <td class="token-actions">
        {canEdit.value && (
          <Button small aria-label={`Revoke ${token.name}`} onClick={onRevoke}>
            Revoke
          </Button>
        )}
      </td>
    </tr>
  );
}

function NewToken({ onIssued, onClose }: { onIssued: (token: Issued) => void; onClose: () => void }) {
  const [name, setName] = useState("");
  const [lifetime, setLifetime] = useState("30d");
  const [role, setRole] = useState<ApiToken["role"]>("editor");
  const problem = name ? nameProblem(name) : undefined;
  const create = async () =>
    onIssued(await dataOf(api.POST("/console/api/tokens", { body: { name, expires_in: lifetime, role } })));
  return (
    <FormDialog
      title="New API token"
      action="Make token"
      onSubmit={create}
      onClose={onClose}
      incomplete={!name || !!problem}
    >
      <TextField label="Name" placeholder="deploy-from-ci" value={name} onValue={setName} problem={problem} required />
      <TextField label="Expires in" hint="Such as 12h or 90d." value={lifetime} onValue={setLifetime} required />
      <SelectField label="Role" options={ROLES} value={role} onValue={(value) => setRole(value as ApiToken["role"])} />
      {workspace.value?.team && (
        <Notice tone="info">
          The token is the team's. Any editor can revoke it, and it goes on working if you leave.
        </Notice>
      )}
    </FormDialog>
  );
}
