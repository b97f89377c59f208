// The frame around the views: routing, notices and the keyboard.

import * as api from "./api.js";
import { entityView, searchView } from "./entities.js";
import { Work, decisionsView, reviewView } from "./pairs.js";
import { el, emptyState } from "./table.js";

/** A view takes no answer until it has been up this long, so that a double press cannot decide something unseen. */
const GLANCE_MS = 500;
const VIEWS = new Map([
  ["/", reviewView],
  ["/decisions", decisionsView],
  ["/search", searchView],
  ["/entity", entityView],
]);

const main = document.querySelector("main");
const query = document.getElementById("query");

/** What the views are given. */
const page = { summary: null, work: null, act, undo };
let isChanging = false;
let latestShow = 0;

const setBusy = (isBusy) => main.setAttribute("aria-busy", isBusy);
const isBusy = () => isChanging || main.getAttribute("aria-busy") === "true";

function act(action) {
  if (!isBusy()) change(action);
}

/** Needs no glance, since a slip is often noticed at once. */
function undo() {
  if (!isChanging && page.work) change(() => page.work.undoLast());
}

/** Runs an action and reports it. If it fails but could be tried again, the view stays as it is. */
async function change(action) {
  isChanging = true;
  setBusy(true);
  try {
    notify({ report: await action() });
    await show();
  } catch (failure) {
    notify({ failure });
    if (failure.isStale) await show();
    else setBusy(false);
  } finally {
    isChanging = false;
  }
}

function notify({ report, failure }) {
  const lead = failure?.status ? "Not saved. " : "";
  document.getElementById("status").textContent = report ?? "";
  document.getElementById("alert").replaceChildren(...(failure ? explain(failure, lead) : []));
}

/** The server's messages are written for a terminal: in lower case, with code in backticks. */
function explain(failure, lead = "") {
  const sentence = (text) => text
    .replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1))
    .replace(/[^.?!]$/, "$&.")
    .split(/`([^`]+)`/)
    .map((part, place) => (place % 2 ? el("code", {}, part) : part));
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
  const title = main.querySelector("h1");
  document.title = `${title.textContent} · hil`;
  const successor = main.querySelector(`button[id="${focused.id}"]:enabled`) ?? title;
  if (focused !== query) successor.focus({ preventScroll: true });
  // The next pair is read from its top, while a list keeps its place.
  if (currentRoute().path === "/") scrollTo(0, 0);
  setTimeout(() => ticket === latestShow && setBusy(false), GLANCE_MS);
}

async function load({ path, parameters }) {
  try {
    page.summary = await api.summary();
    page.work ??= new Work(page.summary);
    showSummary(page.summary);
    return await VIEWS.get(path)(page, parameters);
  } catch (failure) {
    const retry = el("div", { class: "buttons" }, el("button", { class: "primary", click: show }, "Try again"));
    return emptyState(failure.status === 404 ? "Not found" : "This could not be loaded", explain(failure), retry);
  }
}

function showSummary({ kind, name, rerun }) {
  document.getElementById("name").textContent = name;
  document.getElementById("rerun").hidden = kind !== "folder";
  document.querySelector("#rerun code").textContent = rerun ?? "";
}

function navigate() {
  const { path, parameters } = currentRoute();
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${path}` ? "page" : null;
  query.value = parameters.get("q") ?? "";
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

function press(event) {
  if (event.target.closest("form")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  // A held Enter would press the focused button again and again.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (event.repeat || event.ctrlKey || event.altKey || event.metaKey) return;
  // Some keyboards need Shift for the slash.
  if (event.key === "/") {
    event.preventDefault();
    query.focus();
    query.select();
  } else if (!event.shiftKey) {
    main.querySelector(`[aria-keyshortcuts~="${CSS.escape(event.key)}" i]`)?.click();
  }
}

addEventListener("hashchange", navigate);
addEventListener("keydown", press);
document.getElementById("search").addEventListener("submit", search);
navigate();
