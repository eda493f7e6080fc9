// The live fleet: each server's state, the reason for it, and its logs.
import { inFolder, send } from "./api.js";
import { $, busy, button, coalesced, commands, count, el, fill, problem } from "./dom.js";

const changes = ["server_changed", "fleet_settled", "tools_changed"];
const styles = { connected: "good", starting: "busy", retrying: "warn", needs_auth: "warn", untrusted: "warn", stopped: "off", disabled: "off" };
const active = ["starting", "connected", "retrying", "failed", "needs_auth", "stopped"];
const opened = new Map(); // the logs of the servers that are unfolded, by name

export const refresh = coalesced(async () => render(await send("GET", inFolder("/v1/mcp"))));

export function onEvent({ type, session }) {
  if (type === "fleet_stopped") {
    $("fleet-summary").textContent = "stopped";
    fill($("servers"), el("div.soft", {}, "The servers stopped after 10 idle minutes. The next turn starts them.", button("Start now", refresh)));
    fill($("problems"));
  } else if (changes.includes(type) || (type === "problem" && !session)) {
    refresh();
  }
}

function render({ servers, problems }) {
  const wanted = servers.filter((s) => s.state !== "disabled"), connected = wanted.filter((s) => s.state === "connected");
  const tools = servers.reduce((sum, s) => sum + s.tools, 0);
  $("fleet-summary").textContent = servers.length ? `${connected.length} of ${wanted.length} connected · ${count(tools, "tool")}` : "none";
  $("toggle-fleet").textContent = `MCP ${connected.length}/${wanted.length}`;
  const explains = (p, s) => p.subject === s.name && p.code === `server_${s.state}`;
  const none = !servers.length && el("p.soft", {}, commands("No source declares a server. Add one with `harness mcp add`."));
  fill($("servers"), servers.map((s) => row(s, problems.find((p) => explains(p, s)))), none);
  fill($("problems"), problems.filter((p) => !servers.some((s) => explains(p, s))).map(problem));
}

function row(server, trouble) {
  const { name, state } = server, style = styles[state] ?? "bad";
  const path = (verb) => inFolder(`/v1/mcp/${encodeURIComponent(name)}/${verb}`);
  const change = (label, verb) => button(label, () => send("POST", path(verb)).then(refresh));
  const logs = el("pre", {}, opened.get(name) ?? "…");
  const fetchLogs = coalesced(async () => {
    logs.textContent = (await send("GET", path("logs"))).lines.join("\n") || "It has written nothing.";
    logs.scrollTop = logs.scrollHeight;
    if (opened.has(name)) opened.set(name, logs.textContent);
  });
  const facts = [server.source, server.transport, server.protocol, server.attempts > 1 && count(server.attempts, "attempt"), server.stale && "stale"];
  const node = el("details.server", { open: opened.has(name) },
    el("summary", {},
      el("div.row", {},
        el(`span.dot.${style}`),
        el("span.name.clip", { title: name }, name),
        state === "connected" ? el("span.state.soft", {}, count(server.tools, "tool")) : el(`span.state.${style}`, {}, state.replace("_", " "))),
      state !== "connected" && server.reason && el("div.reason", {}, commands(server.reason))),
    el("div.more", {},
      trouble?.hint && !trouble.hint.includes(" mcp logs ") && el("div.hint", {}, commands(trouble.hint)),
      el("div.soft", {}, facts.filter(Boolean).join(" · ")),
      active.includes(state) && [logs, el("div.row", {},
        state !== "connected" && change("Connect", "connect"),
        state !== "stopped" && change("Disconnect", "disconnect"),
        button("Refresh", fetchLogs, "quiet"))]));
  node.ontoggle = () => {
    if (!node.open) return opened.delete(name);
    opened.set(name, logs.textContent);
    if (active.includes(state)) fetchLogs();
  };
  return node;
}

$("reload").onclick = () => busy($("reload"), async () => render(await send("POST", inFolder("/v1/mcp/reload"))));
