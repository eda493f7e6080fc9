// The open conversation and its prompt box. The snapshot is the truth: events only
// say when to fetch it again, and carry the text that is not in it yet.
import { inFolder, send } from "./api.js";
import { $, busy, button, coalesced, el, fill, problem, warn } from "./dom.js";
import { renderItem } from "./items.js";
import { markdown } from "./markdown.js";
import { renderQuestion } from "./questions.js";

export const hooks = { onFolder() {} };

const changes = ["turn_started", "step_ended", "call_started", "call_ended", "repaired", "compacted", "turn_ended", "question", "question_closed", "session_changed"];
const drafts = new Map(); // by session
let now = conversation(undefined);
let pinned = true; // the view follows the end of the thread

function conversation(id) {
  return { id, path: `/v1/sessions/${encodeURIComponent(id)}`, rows: new Map(), questions: new Map(), contexts: new Map(), streamed: [], progress: new Map() };
}

export async function open(id) {
  if (id === now.id) return;
  const left = now;
  drafts.set(left.id, $("prompt").value);
  now = conversation(id);
  await Promise.all([...left.rows.values()].map((row) => row.close?.()));
  if (now.id !== id) return;
  for (const part of ["items", "live", "notes", "questions", "contexts", "alert"]) fill($(part));
  $("prompt").value = drafts.get(id) ?? "";
  $("earlier").hidden = pinned = true;
  now.ready = true;
  renderFrame();
  await refresh();
}

export const refresh = coalesced(async () => {
  const c = now, finished = c.streamed.splice(0);
  if (!c.id || !c.ready) return;
  const snapshot = await send("GET", c.path).catch((error) => {
    if (error.code !== "session_not_found") throw error;
    if (c === now) c.missing = error;
  }).finally(() => finished.forEach((node) => node.remove()));
  if (c !== now) return;
  if (snapshot) {
    c.snapshot = snapshot;
    renderItems(c, snapshot.items);
    renderQuestions(c, snapshot.questions);
    snapshot.problems.forEach(note);
    if (!snapshot.turn) dropStream(c); // its end may have been missed
    hooks.onFolder(snapshot.dir);
  }
  renderFrame();
});

export function onEvent({ type, session, data }) {
  const c = now;
  if (session !== c.id || !c.ready) return;
  switch (type) {
    case "turn_started":
      fill($("notes"));
      break;
    case "text":
    case "reasoning":
      stream(c, type, data.text);
      break;
    case "step_retrying":
      dropStream(c);
      note({ level: "notice", message: `${data.reason}; trying again` });
      break;
    case "step_ended":
    case "turn_ended":
      c.streamed.push(...$("live").children);
      c.live = undefined;
      data.problems?.filter((p) => p.subject === c.id && p.hint).forEach(note);
      break;
    case "call_progress":
      c.progress.get(data.id)?.(data);
      break;
    case "problem":
      note(data);
      break;
  }
  if (changes.includes(type)) refresh();
}

function stream(c, type, text) {
  if (c.live?.type !== type) {
    c.live = { type, text: "", node: $("live").appendChild(el(type === "text" ? "div.assistant" : "div.thinking")) };
  }
  const live = c.live;
  live.text += text;
  live.frame ??= requestAnimationFrame(() => {
    live.frame = undefined;
    fill(live.node, type === "text" ? markdown(live.text) : live.text.slice(-600));
  });
}

function dropStream(c) {
  fill($("live"));
  c.live = undefined;
}

function note(p) {
  const node = problem(p);
  if (![...$("notes").children].some((other) => other.textContent === node.textContent)) $("notes").append(node);
}

/** Touches only the rows that changed, as a card's frame does not survive being moved. */
function renderItems(c, items) {
  const { archived, turn } = c.snapshot, lastTurn = c.snapshot.items.at(-1)?.turn;
  for (const item of items) {
    const running = Boolean(turn) && item.turn === lastTurn && item.call?.ended === false;
    const key = JSON.stringify([item, running, item.call?.card && archived]), old = c.rows.get(item.index);
    if (old?.key === key) continue;
    const row = { key, ...renderItem(item, { path: `${c.path}/items/${item.index}`, running, onPrompt, onContext: (...args) => onContext(c, item.index, ...args) }) };
    if (item.call) c.progress.set(item.call.id, row.onProgress);
    const next = old?.node ?? (c.rows.has(item.index - 1) ? c.rows.get(item.index - 1).node.nextSibling : firstAfter(c, item.index));
    $("items").insertBefore(row.node, next);
    c.rows.set(item.index, row);
    if (old) {
      old.node.hidden = true;
      Promise.resolve(old.close?.()).then(() => old.node.remove());
    }
  }
  for (c.first = c.snapshot.total; c.rows.has(c.first - 1); ) c.first--;
  $("earlier").hidden = c.first === 0;
}

function firstAfter(c, index) {
  return c.rows.get(Math.min(...[...c.rows.keys()].filter((other) => other > index)))?.node ?? null;
}

function renderQuestions(c, questions) {
  for (const [id, node] of c.questions) {
    if (questions.some((q) => q.id === id)) continue;
    node.remove();
    c.questions.delete(id);
  }
  for (const q of questions.filter((q) => !c.questions.has(q.id))) {
    c.questions.set(q.id, $("questions").appendChild(renderQuestion(q)));
  }
}

function renderFrame() {
  const c = now, s = c.missing ? undefined : c.snapshot, running = Boolean(s?.turn);
  $("title").textContent = c.missing ? "No such session" : s?.title || (c.id && !s ? "" : "New session");
  $("subtitle").textContent = s ? [s.id, s.archived && "archived", s.dir].filter(Boolean).join(" · ") : "";
  document.title = s?.title ? `${s.title} · harness` : "harness";
  $("items").dataset.empty = c.missing?.message ?? (c.id && !s ? "" : "Ask for something. Tools that have a card show it here.");
  $("prompt").disabled = Boolean(s?.archived || c.missing);
  $("prompt").placeholder = s?.archived ? "This session is archived." : "Send a message";
  $("send").hidden = running || $("prompt").disabled;
  $("stop").hidden = !running;
  $("status").textContent = { running: "Working…", waiting: "Waiting for you" }[s?.state] ?? "";
  if (c.actions === (c.actions = `${s?.id} ${s?.archived}`)) return;
  const verb = s?.archived ? "unarchive" : "archive";
  fill($("actions"), s && [
    button("Fork", async () => show(await send("POST", `${c.path}/fork`)), "quiet"),
    Object.assign(button(s.archived ? "Unarchive" : "Archive", () => send("POST", `${c.path}/${verb}`).then(refresh), "quiet"), { id: verb }),
    button("Delete", () => confirm("Delete this session for good?") && send("DELETE", c.path).then(() => (location.hash = "")), "quiet"),
  ]);
}

function show({ id }) {
  location.hash = `session=${id}`;
  return open(id);
}

/** A card's message goes into the prompt box: only the person starts a turn. */
function onPrompt(text) {
  $("prompt").value = [$("prompt").value, text].filter(Boolean).join("\n");
  $("prompt").focus();
}

/** What a card wants the model to know goes with the next prompt, unless the person drops it. */
function onContext(c, index, server, text) {
  if (text) c.contexts.set(index, { server, text });
  else c.contexts.delete(index);
  if (c !== now) return;
  fill($("contexts"), [...c.contexts].map(([index, context]) =>
    Object.assign(button(`Context from ${context.server}'s card  ×`, () => onContext(c, index), "clip"), { title: context.text })));
}

async function submit() {
  const typed = $("prompt").value;
  if (!typed.trim() || now.snapshot?.turn) return;
  if (!now.id) {
    const created = await send("POST", inFolder("/v1/sessions"));
    drafts.set(created.id, typed);
    $("prompt").value = "";
    await show(created);
  }
  const c = now, contexts = [...c.contexts.values()].map(({ server, text }) => `[From a card of the MCP server ${server}]\n${text}`);
  await send("POST", `${c.path}/turns?wait=false`, { prompt: [typed, ...contexts].join("\n\n"), model: $("model").value.trim() });
  if (c !== now) return void drafts.delete(c.id);
  $("prompt").value = "";
  c.contexts.clear();
  fill($("contexts"));
  fill($("alert"));
  pinned = true;
  await refresh();
}

$("composer").onsubmit = (event) => {
  event.preventDefault();
  if (!$("send").disabled) busy($("send"), submit);
};
$("prompt").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("composer").requestSubmit();
};
$("stop").onclick = () => busy($("stop"), () => send("POST", `${now.path}/interrupt`));
$("earlier").onclick = async () => {
  const c = now, earlier = await send("GET", `${c.path}?before=${c.first}`).catch(warn);
  pinned = false;
  if (earlier && c === now) renderItems(c, earlier.items);
};
addEventListener("focus", () => $("app").hidden || refresh());

const scroller = $("scroller");
let lastTop = 0;
scroller.onscroll = () => {
  // Growth moves the end away too, but only the person scrolls up.
  pinned = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40 || (pinned && scroller.scrollTop >= lastTop);
  lastTop = scroller.scrollTop;
};
new ResizeObserver(() => pinned && scroller.scrollTo(0, scroller.scrollHeight)).observe($("thread"));
