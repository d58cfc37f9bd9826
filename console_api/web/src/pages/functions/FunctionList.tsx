/** The home page, which lists, searches and sorts the tenant's functions. */

import { ChevronLeft, ChevronRight, Plus, Search, SearchX, SquareFunction } from "lucide-preact";
import { useEffect, useMemo } from "preact/hooks";
import { Link, useLocation } from "wouter-preact";
import type { Schemas } from "../../api/client";
import { type FunctionSummary, useFunctions, useUsage } from "../../api/queries";
import { Sparkline } from "../../charts/Sparkline";
import { count, plural } from "../../lib/format";
import { useShortcut, useUrlState } from "../../lib/hooks";
import { captionOf, hasWords, searchTextOf } from "../../lib/search";
import { functionHref, NEW_FUNCTION } from "../../shell/navigation";
import { changeNewFunction } from "../../state/newFunction";
import { canEdit } from "../../state/session";
import { hasUnsavedChanges } from "../../state/unsaved";
import { keepVariableEditsOf } from "../../state/variableEdits";
import { LanguageIcon, StateBadge } from "../../ui/Badges";
import { Button, IconButton } from "../../ui/Button";
import { CopyButton } from "../../ui/Copy";
import { useFileDrop } from "../../ui/Dropzone";
import { EmptyState, Notice, QueryView } from "../../ui/Feedback";
import { Input, type Option, Select } from "../../ui/Field";
import { PageHead, Table } from "../../ui/Layout";
import { lazy } from "../../ui/lazy";
import { Countdown, RelativeTime } from "../../ui/Time";
import { toast } from "../../ui/Toasts";
import { LANGUAGE_OPTIONS } from "./options";

const Welcome = lazy(async () => (await import("./Welcome")).Welcome);

const PAGE_SIZE = 50;
const LANGUAGE_FILTERS: Option[] = [["", "All languages"], ...LANGUAGE_OPTIONS];
const ORDERS: Option[] = [
  ["", "Last changed"],
  ["name", "Name"],
  ["calls", "Most called"],
];

export function FunctionList() {
  const functions = useFunctions();
  const [, navigate] = useLocation();
  const dropping = useFileDrop((archive) => {
    if (!canEdit.value) return toast("Viewers cannot make functions", "warn");
    changeNewFunction({ archive });
    navigate(`${NEW_FUNCTION}?from=zip`);
  });
  // Not a list from the cache, which may be older than a function that is being edited.
  const current = functions.isFetchedAfterMount && functions.isSuccess ? functions.data : undefined;
  useEffect(() => current && keepVariableEditsOf(current), [current]);

  if (functions.data?.length === 0 && canEdit.value) return <Welcome />;
  return (
    <>
      <PageHead
        title="Functions"
        about={functions.data ? `${plural(functions.data.length, "function")} in your workspace` : "\u00a0"}
      >
        {canEdit.value ? (
          <Link class="button primary" href={NEW_FUNCTION}>
            <Plus />
            New function
          </Link>
        ) : (
          <span class="muted small">You are a viewer. Only editors make and change functions.</span>
        )}
      </PageHead>
      {dropping && canEdit.value && <Notice tone="info">Drop the zip to make a function from it.</Notice>}
      <div class="card function-list">
        <QueryView query={functions}>
          {(all) =>
            all.length ? (
              <FunctionTable functions={all} />
            ) : (
              <EmptyState icon={SquareFunction} title="No functions yet">
                They appear here once an editor deploys one.
              </EmptyState>
            )
          }
        </QueryView>
      </div>
    </>
  );
}

function FunctionTable({ functions }: { functions: FunctionSummary[] }) {
  const [url, setUrl] = useUrlState();
  const [search = "", language = "", order = ""] = ["q", "language", "order"].map((key) => url.get(key) ?? "");
  const usage = useUsage({ window: "24h", step: "1h" }).data;
  const usageOf = useMemo(() => new Map(usage?.functions.map((each) => [each.name, each])), [usage]);

  const sorted = useMemo(() => {
    const calls = ({ name }: FunctionSummary) => usageOf.get(name)?.totals.calls ?? 0;
    const byName = functions.toSorted((a, b) => a.name.localeCompare(b.name));
    if (order === "name") return byName;
    return byName.sort((a, b) =>
      order === "calls" ? calls(b) - calls(a) : Date.parse(b.updated_at) - Date.parse(a.updated_at),
    );
  }, [functions, order, usageOf]);

  const matches = sorted.filter(
    (fn) => (!language || fn.language === language) && hasWords(searchTextOf(fn, hasUnsavedChanges(fn)), search),
  );
  const pages = Math.max(Math.ceil(matches.length / PAGE_SIZE), 1);
  const page = Math.min(Math.max(Number.parseInt(url.get("page") ?? "", 10) || 1, 1), pages);
  const first = (page - 1) * PAGE_SIZE;
  const filter = (key: string) => (value: string) => setUrl({ [key]: value, page: "" });
  const goToPage = (next: number) => {
    setUrl({ page: next > 1 ? String(next) : "" }, { replace: false });
    scrollTo(0, 0);
  };

  useShortcut("/", () => document.getElementById("search")?.focus());

  return (
    <>
      <div class="card-head">
        <div class="search">
          <Search />
          <Input
            id="search"
            type="search"
            aria-label="Search functions"
            placeholder="Name, route, language or state"
            value={search}
            onValue={filter("q")}
          />
          {!search && <kbd>/</kbd>}
        </div>
        <span class="grow wide-only" />
        <Select aria-label="Language" options={LANGUAGE_FILTERS} value={language} onValue={filter("language")} />
        <Select aria-label="Order" options={ORDERS} value={order} onValue={filter("order")} />
      </div>
      {matches.length ? (
        <Table
          label="Functions"
          columns={[
            "Function",
            ["State", "state"],
            ["URL", "url"],
            ["Calls, 24 hours", "calls"],
            ["Expires", "expiry"],
            ["Changed", "updated"],
          ]}
        >
          {matches.slice(first, first + PAGE_SIZE).map((fn) => (
            <Row key={fn.name} fn={fn} usage={usageOf.get(fn.name)} usageKnown={usage !== undefined} />
          ))}
        </Table>
      ) : (
        <EmptyState
          icon={SearchX}
          title="No function matches"
          actions={<Button onClick={() => setUrl({ q: "", language: "" })}>Clear the search</Button>}
        >
          Try fewer words, or another language.
        </EmptyState>
      )}
      {pages > 1 && (
        <nav class="card-foot" aria-label="Pages">
          <span class="grow muted small">
            {count(first + 1)}–{count(Math.min(first + PAGE_SIZE, matches.length))} of {count(matches.length)}
          </span>
          <IconButton
            label="Previous page"
            icon={ChevronLeft}
            disabled={page === 1}
            onClick={() => goToPage(page - 1)}
          />
          <IconButton
            label="Next page"
            icon={ChevronRight}
            disabled={page === pages}
            onClick={() => goToPage(page + 1)}
          />
        </nav>
      )}
    </>
  );
}

type RowProps = { fn: FunctionSummary; usage?: Schemas["FunctionUsage"]; usageKnown: boolean };

function Row({ fn, usage, usageKnown }: RowProps) {
  return (
    <tr>
      <td>
        <div class="row">
          <LanguageIcon language={fn.language} />
          <div class="grow">
            <Link class="name truncate" href={functionHref(fn.name)}>
              {fn.name}
            </Link>
            <div class="muted small truncate">
              {captionOf(fn)}
              {hasUnsavedChanges(fn) && <strong class="text-warn"> · unsaved changes</strong>}
              {fn.expires_at && (
                <span class="narrow-only">
                  {" · expires "}
                  <RelativeTime at={fn.expires_at} />
                </span>
              )}
            </div>
          </div>
        </div>
      </td>
      <td title={fn.message}>
        <StateBadge state={fn.state} />
      </td>
      <td class="url">
        {fn.url ? (
          <div class="row">
            <a class="mono truncate" href={fn.url} title={fn.url} target="_blank" rel="noreferrer">
              {fn.route}
            </a>
            <CopyButton text={fn.url} what={`the URL of ${fn.name}`} />
          </div>
        ) : (
          <span class="muted">No route</span>
        )}
      </td>
      <td class="calls">
        {usage ? (
          <div class="row" title={plural(usage.totals.errors, "error")}>
            <Sparkline values={usage.series.calls} />
            {count(usage.totals.calls)}
          </div>
        ) : (
          <span class="muted">{usageKnown ? "None" : "–"}</span>
        )}
      </td>
      <td class="expiry">{fn.expires_at ? <Countdown until={fn.expires_at} /> : <span class="muted">Never</span>}</td>
      <td class="updated muted">
        <RelativeTime at={fn.updated_at} />
      </td>
    </tr>
  );
}
