/** Signs in and out, and keeps the user's list of workspaces up to date. */

import { useQuery } from "@tanstack/preact-query";
import createClient from "openapi-fetch";
import { beginSession, type Credential, endSession, session, updateSession } from "../state/session";
import { api, credentialHeaders, dataOf, fetchOrThrow } from "./client";
import type { paths } from "./schema";

const ACCOUNT_POLL_MS = 60_000;

/** A client that sends this credential and no workspace, whatever the session is. */
const clientFor = (credential?: Credential) =>
  createClient<paths>({ fetch: fetchOrThrow, headers: credentialHeaders(credential) });

export const useSignInMethods = () =>
  useQuery({ queryKey: ["sign-in"], queryFn: () => dataOf(clientFor().GET("/console/api/auth/methods")) });

export async function signIn(credential: Credential, remember: boolean) {
  const client = clientFor(credential);
  const { namespace } = await dataOf(client.POST("/console/api/auth"));
  const { user, workspaces } = await dataOf(client.GET("/console/api/me"));
  beginSession({ ...credential, namespace, user, workspaces }, remember);
}

/** Returns false if the console could not be told. The browser has forgotten the session all the same. */
export async function signOut(): Promise<boolean> {
  const current = endSession().find((each) => each?.key);
  if (!current) return true;
  try {
    const { issuer_url } = await dataOf(clientFor(current).POST("/console/api/auth/logout", { keepalive: true }));
    if (issuer_url) location.assign(issuer_url);
    return true;
  } catch {
    return false;
  }
}

/** Follows changes to the user's groups. */
export function useAccount() {
  return useQuery({
    queryKey: ["account"],
    async queryFn({ signal }) {
      const asked = session.peek();
      // Empty, so that this still answers a user who has lost the open workspace.
      const account = await dataOf(api.GET("/console/api/me", { signal, headers: { "X-Workspace": "" } }));
      if (asked) updateSession(asked, { user: account.user, workspaces: account.workspaces });
      return account;
    },
    staleTime: ACCOUNT_POLL_MS,
    refetchInterval: ACCOUNT_POLL_MS,
  });
}
