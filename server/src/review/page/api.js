// The server's routes, and the token that they may ask for.

const TIMEOUT_MS = 60_000;

/** A request that failed. With no `status`, no answer came. */
export class Failure extends Error {
  constructor(text, hints = [], status = null) {
    super(text);
    this.hints = hints;
    this.status = status;
  }

  /** Whether the data has changed under the page, so that trying again would not help. */
  get isStale() {
    return this.status === 404 || this.status === 409;
  }
}

export const summary = () => get("summary");
export const queue = (offset) => get("queue", { offset });
export const preview = () => get("preview");
export const pair = (records) => post("pair", records);
export const decisions = () => get("decisions");
export const search = (q) => get("search", { q });
/** By its `id`, or by a record's `source` and `key`. */
export const entity = (which) => get("entity", which);
export const suspects = () => get("suspects");
export const audit = () => get("audit");

export const decide = (pairs, same, signed, seen_at) => post("decisions", { pairs, same, ...signed, seen_at });
export const undo = ({ pairs, same, action }, signed) => post("undo", { pairs, same, action, ...signed });
export const answerAudit = (pair, same) => post("audit/answers", { pair, same });

// These run the rules, which may take any time.
export const apply = () => post("apply", {}, { signal: null });
export const drawAudit = (size) => post("audit", { size }, { signal: null });

// These are a store's own routes.
const ofEntity = (id, rest) => `api/v1/entities/${encodeURIComponent(id)}/${rest}`;
const asQuery = (signed) => new URLSearchParams(Object.entries(signed).filter(([, value]) => value));
export const correct = (id, column, value, signed) => send(ofEntity(id, "corrections"), { values: { [column]: value }, ...signed });
export const uncorrect = (id, column, signed) =>
  request(ofEntity(id, `corrections/${encodeURIComponent(column)}?${asQuery(signed)}`), { method: "DELETE" });
export const erase = (id, signed, isDryRun) => send(ofEntity(id, `erase?dry_run=${isDryRun}`), signed, { signal: null });
export const lift = (name) => request(`api/v1/erasures/${encodeURIComponent(name)}`, { method: "DELETE" });

function post(route, content, options) {
  return send(`review/${route}`, content, options);
}

function send(url, content, options = {}) {
  const headers = { "Content-Type": "application/json" };
  return request(url, { method: "POST", headers, body: JSON.stringify(content), ...options });
}

function get(route, parameters) {
  return request(parameters ? `review/${route}?${new URLSearchParams(parameters)}` : `review/${route}`);
}

async function request(url, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(url, { signal, ...options, headers, cache: "no-store" }).catch(() => {
    throw new Failure("The server did not answer.", ["Check that `hil serve` is still running, then try again."]);
  });
  const body = await response.json().catch(() => null);
  if (response.status === 401) {
    await askForToken(token !== null);
    return request(url, options);
  }
  if (response.ok && body) return body;
  const error = body?.errors?.[0];
  const text = error?.text ?? `The server's answer could not be read (status ${response.status}).`;
  throw new Failure(text, error?.hints, response.status);
}

/** Resolves once a token has been entered. Requests that wait at the same time share the form. */
function askForToken(wasRefused) {
  const [form, input, refused] = ["unlock", "token", "refused"].map((id) => document.getElementById(id));
  form.hidden = false;
  refused.hidden = !wasRefused;
  input.focus();
  input.select();
  return new Promise((resolve) => {
    const accept = (event) => {
      event.preventDefault();
      sessionStorage.setItem("token", input.value.trim());
      form.hidden = true;
      resolve();
    };
    form.addEventListener("submit", accept, { once: true });
  });
}
