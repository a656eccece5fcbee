// The page's steps. One request changes anything at a time, and the page moves on only once the
// server has saved it.

import { Choices } from "./choices.js";
import { $, element, number, percent, rows } from "./dom.js";
import { Hits } from "./hits.js";

const SHORT_TEXT = 300, POLL_MS = 1000, TYPING_MS = 150;
const GONE = "dsgc-fast label has stopped. All that you answered before is saved: run the command again, and open its new link.";

const choices = new Choices(choose, askForClass), hits = new Hits();
let settings, question = null, isBusy = false, stepFault = "", typing;

const isSearching = () => $("query").value.trim() !== "";
const shown = () => question?.row ?? null;
const say = text => Object.assign($("message"), { textContent: text, title: text });

async function call(action, body = {}) {
  const headers = { Authorization: `Bearer ${location.hash.slice(1)}` };
  const response = await fetch(`api/${action}`, { method: "POST", headers, body: JSON.stringify(body) })
    .catch(() => Promise.reject(new Error(GONE)));
  if (!response.ok) throw new Error(await response.text());
  const reply = await response.json();
  showProgress(reply.progress);
  return reply;
}

function showFault(text) {
  $("fault").textContent = text;
  $("fault").hidden = !text;
}

/** Run `work`, and keep any failure in view until the next try. */
async function attempt(work, failure = "") {
  stepFault = "";
  try {
    await work();
  } catch (error) {
    showFault(stepFault = failure + error.message);
  }
}

/** A key that comes during a step is dropped, since it was not meant for the next row. */
async function step(work) {
  if (isBusy) return;
  document.body.ariaBusy = isBusy = true;
  $("written").hidden = true;
  await attempt(work, "Not saved: ");
  document.body.ariaBusy = isBusy = false;
}

function showProgress(progress) {
  choices.classes = progress.classes;
  $("labelled").replaceChildren(number(progress.n_labelled), element("small", {}, ` of ${number(progress.n_rows)}`));
  $("accuracy").previousSibling.textContent = progress.measure;
  $("accuracy").textContent = progress.interval?.map(percent).join(" to ") ?? "–";
  $("advice").textContent = (progress.can_stop ? "You can stop here. " : "") + progress.advice
    || "A few of the questions are random, and will show how often the model is right.";
  $("advice").classList.toggle("stop", progress.can_stop);
  showFault(stepFault || progress.fault);
}

/** Draw the question, or else the search, whose results `search` brings. */
function draw() {
  const searching = isSearching(), asked = searching ? null : question, several = settings.multilabel;
  $("question").hidden = $("skip").hidden = searching;
  $("search").hidden = $("back").hidden = !searching;
  $("skip").disabled = !question;
  $("question").dataset.row = shown() ?? "";
  $("caption").textContent = question ? `Id ${question.id}` : "";
  const text = question?.text.trim();
  $("text").textContent = text || (question ? "This row has no text." : "Every row has been asked. Write the table, and you are done.");
  $("text").className = !text ? "absent" : text.length < SHORT_TEXT ? "short" : "";
  $("text").scrollTop = 0;
  choices.offer(asked?.guesses ?? [], several ? asked?.guess ?? [] : null);
}

async function show(next) {
  question = next;
  sessionStorage.shown = shown();
  if (isSearching()) await attempt(search);
  draw();
}

async function search() {
  const query = $("query").value;
  const found = await call("search", { query, last: hits.refused(query) });
  if (query === $("query").value) hits.show(query, found);
}

function leaveSearch() {
  $("query").value = "";
  draw();
  $("filter").focus();
}

const described = (n, labels) => `${n === 1 ? "" : `${rows(n)} as `}${labels.join("; ")}`;

/** Label the ticked rows of the search, or else the question's. No labels skip it. */
function answer(labels) {
  const chosen = isSearching() ? hits.ticked : question ? [question.row] : [];
  if (!chosen.length) return say(isSearching() ? "Tick some rows first." : "");
  return step(async () => {
    const reply = await call("answer", { rows: chosen, labels, shown: shown() });
    say(labels.length ? `Saved ${described(chosen.length, labels)}` : "Skipped");
    await show(reply.question);
  });
}

function choose(name) {
  return choices.ticked ? choices.toggle(name) : answer([name]);
}

function confirm() {
  if (choices.ticked?.size) answer([...choices.ticked]);
  else say("Choose a class first.");
}

function skip() {
  if (!isSearching()) answer([]);
}

function undo() {
  step(async () => {
    const { undone, question } = await call("undo", { shown: shown() });
    say(!undone.n_rows ? "Nothing to undo" : `Took back ${described(undone.n_rows, undone.labels) || "the skip"}`);
    await show(question);
  });
}

function askForClass(name) {
  $("name").value = name;
  $("description").value = "";
  $("naming").showModal();
  $(name ? "description" : "name").focus();
}

async function addClass({ submitter: { value: wish } }) {
  let name;
  if (!wish) return;
  await step(async () => {
    ({ name } = await call("class", { name: $("name").value, description: $("description").value }));
    say(`Added ${name}`);
    choices.clear();
  });
  if (name !== undefined && wish === "choose") choose(name);
}

async function write(what, button) {
  const caption = button.textContent;
  Object.assign(button, { disabled: true, textContent: "Fitting…" });
  await attempt(async () => {
    const { warnings } = await call("export", { what });
    $("written").textContent = [`Wrote ${settings.paths[what]}`, ...warnings].join("; ") + ".";
    $("written").hidden = false;
  }, "Nothing was written: ");
  Object.assign(button, { disabled: false, textContent: caption });
}

/** What a key does outside the search box. Once a name is begun, digits and arrows edit it. */
function actionFor(key) {
  const always = {
    ArrowDown: () => choices.move(1),
    ArrowUp: () => choices.move(-1),
    PageDown: () => $(isSearching() ? "hits" : "text").scrollBy(0, innerHeight / 2),
    PageUp: () => $(isSearching() ? "hits" : "text").scrollBy(0, -innerHeight / 2),
    Enter: () => choices.pickActive() || confirm(),
    Escape: () => (choices.typed || !isSearching() ? choices.clear() : leaveSearch()),
  };
  if (key in always || choices.typed) return always[key];
  if (/^[1-9]$/.test(key)) return () => choices.pick(key - 1);
  return { ArrowLeft: undo, ArrowRight: skip, "/": () => $("query").select() }[key];
}

function onKey(event) {
  const { key, target } = event;
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey || $("naming").open) return;
  if ((key === "Enter" && target.matches("button")) || (key === " " && target.matches("button, [type=checkbox]"))) return;
  const inQuery = { Enter: () => $("filter").focus(), Escape: leaveSearch };
  const action = target === $("query") ? inQuery[key] : actionFor(key);
  if (target !== $("query") && (action || key.length === 1)) $("filter").focus();
  if (!action) return;
  event.preventDefault();
  // A key that is held down would answer rows that nobody has read.
  if (!event.repeat || /(Down|Up)$/.test(key)) action();
}

async function start() {
  settings = await call("start", { shown: JSON.parse(sessionStorage.shown ?? "null") });
  history.replaceState(null, "", `#${settings.token}`);
  document.title = `${$("title").textContent = settings.title} – dsgc-fast label`;
  $("confirm").hidden = !settings.multilabel;
  await show(settings.question);

  const clicks = { undo, skip, confirm, back: leaveSearch, "new-class": () => askForClass(choices.typed) };
  for (const [what, path] of Object.entries(settings.paths)) {
    const button = Object.assign($(`write-${what}`), { title: path });
    clicks[button.id] = () => write(what, button);
  }
  for (const [id, action] of Object.entries(clicks)) {
    $(id).addEventListener("click", () => {
      $("filter").focus();
      action();
    });
  }
  // After a tick with the mouse, the keys go on choosing a class.
  $("search").addEventListener("change", ({ target }) => target.matches(":focus-visible") || $("filter").focus());
  $("naming").addEventListener("submit", addClass);
  $("query").addEventListener("input", () => {
    draw();
    clearTimeout(typing);
    if (isSearching()) typing = setTimeout(() => attempt(search), TYPING_MS);
  });
  document.addEventListener("keydown", onKey);
  $("filter").focus();
  setInterval(() => document.hidden || call("progress").catch(error => showFault(stepFault || error.message)), POLL_MS);
}

// With a fixed port, the link of a new run differs only in its token.
addEventListener("hashchange", () => location.reload());
attempt(start);
