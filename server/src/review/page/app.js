// The frame around the views: routing, notices and the keyboard.

import * as api from "./api.js";
import { auditView } from "./audit.js";
import { eraseView } from "./corrections.js";
import { decisionsView } from "./decisions.js";
import { el, emptyState, sentence } from "./elements.js";
import { entityView, mergeView, searchView } from "./entities.js";
import { pairView, reviewView } from "./review.js";
import { showSteward } from "./steward.js";
import { suspectsView } from "./suspects.js";
import { applyBar } from "./teaching.js";
import { Work } from "./work.js";

const VIEWS = new Map([
  ["/", reviewView],
  ["/suspects", suspectsView],
  ["/audit", auditView],
  ["/decisions", decisionsView],
  ["/search", searchView],
  ["/entity", entityView],
  ["/erase", eraseView],
  ["/merge", mergeView],
  ["/pair", pairView],
]);

const main = document.querySelector("main");
const query = document.getElementById("query");

/** What the views are given. `refusedPair` is one whose answer was just refused, and so stays on screen. */
const page = { summary: null, work: null, refusedPair: null, act };
/** The keys that came while an answer was being saved, each of which is for the view after the one before it. */
let waitingKeys = [];
let takesKeysAhead = false;
let latestShow = 0;

const setBusy = (isBusy) => main.setAttribute("aria-busy", isBusy);
const isBusy = () => main.getAttribute("aria-busy") === "true";

/**
 * Runs an action and reports it. If it fails but could be tried again, the view stays as it is.
 * One that takes long has `waiting` to say so.
 */
async function act(action, waiting = null) {
  if (isBusy()) return;
  const route = location.hash;
  page.refusedPair = null;
  setBusy(true);
  takesKeysAhead = waiting === null;
  if (waiting) notify({ report: waiting });
  try {
    notify({ report: await action() });
    await show();
    if (location.hash !== route) waitingKeys = [];
  } catch (failure) {
    notify({ failure, lost: waitingKeys.length });
    takesKeysAhead = false;
    waitingKeys = [];
    if (failure.isStale) await show();
    else setBusy(false);
  }
  takesKeysAhead = false;
  while (waitingKeys.length > 0 && !isBusy()) pressButton(waitingKeys.shift());
}

function notify({ report, failure, lost = 0 }) {
  const lead = failure?.status ? "Not done. " : "";
  const after = lost > 0 ? [el("p", {}, "The keys that you pressed after that were not used.")] : [];
  document.getElementById("status").textContent = report ?? "";
  document.getElementById("alert").replaceChildren(...(failure ? explain(failure, lead) : []), ...after);
}

function explain(failure, lead = "") {
  const hints = (failure.hints ?? []).map((hint) => el("p", {}, sentence(hint)));
  return [el("p", {}, lead && el("b", {}, lead), sentence(failure.message)), ...hints];
}

function currentRoute() {
  const [path, ...rest] = location.hash.slice(1).split("?");
  return { path: VIEWS.has(path) ? path : "/", parameters: new URLSearchParams(rest.join("?")) };
}

/** Draws the view that the address names, from fresh data. */
async function show() {
  const ticket = ++latestShow;
  setBusy(true);
  const content = await load(currentRoute());
  if (ticket !== latestShow) return;

  const focused = document.activeElement;
  main.replaceChildren(el("div", {}, content));
  if (page.summary) showSummary();
  const title = main.querySelector("h1");
  document.title = `${title.textContent} · hil`;
  const successor = main.querySelector(`button[id="${focused.id}"]:enabled, [autofocus]`) ?? title;
  if (focused !== query) successor.focus({ preventScroll: true });
  // The next pair is read from its top, while a list keeps its place.
  if (main.querySelector(".review")) scrollTo(0, 0);
  setBusy(false);
}

async function load({ path, parameters }) {
  try {
    page.summary = await api.summary();
    page.work ??= new Work(page);
    return await VIEWS.get(path)(page, parameters);
  } catch (failure) {
    const retry = el("div", { class: "buttons" }, el("button", { class: "primary", click: show }, "Try again"));
    return emptyState(failure.status === 404 ? "Not found" : "This could not be loaded", explain(failure), retry);
  }
}

function showSummary() {
  document.getElementById("name").textContent = page.summary.name;
  showSteward(page.summary);
  document.querySelector('nav a[href="#/audit"]').hidden = page.summary.kind !== "folder";
  // Applying answers would outdate the audit.
  document.getElementById("apply").replaceChildren(...(currentRoute().path === "/audit" ? [] : applyBar(page)));
}

function navigate() {
  const { path, parameters } = currentRoute();
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${path}` ? "page" : null;
  query.value = path === "/search" ? (parameters.get("q") ?? "") : "";
  waitingKeys = [];
  page.refusedPair = null;
  notify({});
  scrollTo(0, 0);
  show();
}

function search(event) {
  event.preventDefault();
  const hash = `#/search?${new URLSearchParams({ q: query.value.trim() })}`;
  query.blur();
  if (location.hash === hash) show();
  else location.hash = hash;
}

/** On a keyboard for another script, a key stands for the Latin letter in its place. */
function keyOf({ key, code }) {
  const isLatin = /^[ -~]+$/.test(key);
  return isLatin && !(code === "Slash" && key === ".") ? key : (code.match(/^Key(.)$/)?.[1] ?? (code === "Slash" ? "/" : key));
}

function pressButton(key) {
  if (isBusy()) {
    if (takesKeysAhead) waitingKeys.push(key);
  } else {
    main.querySelector(`[aria-keyshortcuts~="${CSS.escape(key)}" i]`)?.click();
  }
}

function press(event) {
  if (event.target.closest("form")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  // A held Enter would press the focused button again and again.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (event.repeat || event.ctrlKey || event.altKey || event.metaKey) return;
  // Some keyboards need Shift for the slash.
  if (keyOf(event) === "/") {
    event.preventDefault();
    query.focus();
    query.select();
  } else if (!event.shiftKey && /^(\w|ArrowRight)$/.test(keyOf(event))) {
    pressButton(keyOf(event));
  }
}

/** A quick click counts as its key does, but the second half of a double click does not. */
function clickAhead(event) {
  const keys = event.target.closest("button")?.getAttribute("aria-keyshortcuts");
  if (keys && isBusy() && event.detail <= 1) pressButton(keys[0]);
}

addEventListener("hashchange", navigate);
addEventListener("keydown", press);
main.addEventListener("click", clickAhead, { capture: true });
document.getElementById("search").addEventListener("submit", search);
navigate();
