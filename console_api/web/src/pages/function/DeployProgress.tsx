/** The progress bar of a deploy's upload and build. */

import { useQuery } from "@tanstack/preact-query";
import { useState } from "preact/hooks";
import { api, dataOf } from "../../api/client";
import { byName } from "../../api/queries";
import { duration, percent } from "../../lib/format";
import { now } from "../../state/clock";
import { ProgressBar } from "../../ui/ProgressBar";

const STEPS = { idle: "Deploying", pending: "Waiting for the builder to start", running: "Building" };

interface Props {
  name: string;
  /** The share of a zip that has been sent. */
  uploaded?: number;
  /** Whether the syntax check that comes first is still running. */
  checking?: boolean;
  /** Whether another deploy follows this one. */
  queued?: boolean;
}

/** Shown while a deploy is in flight. */
export function DeployProgress({ name, uploaded = 1, checking, queued }: Props) {
  const [began] = useState(Date.now);
  const elapsed = now.value - began;
  const uploading = uploaded < 1;
  const build = useQuery({
    queryKey: ["build", name, began],
    queryFn: () => dataOf(api.GET("/console/api/functions/{name}/build", byName(name))),
    // Most deploys build nothing, and are over by then.
    enabled: !uploading && elapsed > 1000,
    refetchInterval: 1500,
  }).data;
  const step = uploading ? "Uploading" : checking ? "Checking" : STEPS[build?.state ?? "idle"];

  return (
    <div class="progress stack tight">
      <div class="row small">
        <strong class="grow" role="status">
          {step}…{queued && <span class="muted"> Your later changes follow.</span>}
        </strong>
        <span class="muted">{uploading ? percent(uploaded, 1) : duration(elapsed)}</span>
      </div>
      <ProgressBar label={step} share={uploading ? uploaded : undefined} />
      {build?.log && <code class="muted truncate">{build.log.trimEnd().split("\n").at(-1)}</code>}
    </div>
  );
}
