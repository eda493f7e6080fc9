// An MCP App card, and what the host does for its view. The credential stays
// here: the view can only ask, and the server decides what it may reach.
import { send } from "./api.js";
import { Bridge } from "./bridge.js";
import { button, el, fill, link, problem, size, whenSeen } from "./dom.js";

const maxHeight = 2000;
const maxText = 100e3; // of a message or a context
const dark = matchMedia("(prefers-color-scheme: dark)");

export function renderCard({ path, onPrompt, onContext }) {
  const banner = el("div.banner"), node = el("div.card", {}, banner);
  let bridge, frame, height, closed;

  const offer = (words, ...choices) => fill(banner, el("div.problem.row", {}, words, choices, button("Dismiss", () => fill(banner), "quiet")));

  function fail(error) {
    const stopped = error.code === "session_stopped";
    node.classList.toggle("stopped", stopped);
    const message = `${stopped ? "This card is stopped" : "This card cannot be shown"}: ${error.message}`;
    fill(banner, el("div.row", {}, problem({ level: stopped ? "warning" : "error", message, hint: error.hint }), button("Try again", open)));
    display("inline");
  }

  function display(mode) {
    const full = mode === "fullscreen";
    if (full === node.classList.contains("fullscreen")) return;
    node.classList.toggle("fullscreen", full);
    if (full) node.prepend(el("div.exit", {}, button("Back to the conversation", () => display("inline"))));
    else node.querySelector(".exit").remove();
    resize();
    changed();
  }

  function resize() {
    frame.style.height = node.classList.contains("fullscreen") || !height ? "" : `${Math.min(height, maxHeight)}px`;
  }

  const surroundings = () => ({
    theme: dark.matches ? "dark" : "light",
    displayMode: node.classList.contains("fullscreen") ? "fullscreen" : "inline",
    containerDimensions: { width: frame.clientWidth, ...(node.classList.contains("fullscreen") ? { height: frame.clientHeight } : { maxHeight }) },
  });
  const changed = () => bridge?.notify("ui/notifications/host-context-changed", surroundings());

  function handlers(card) {
    const relay = (route, body) => send("POST", route, body, card.credential).catch((error) => {
      if (error.code === "session_stopped") fail(error);
      throw error;
    });
    return {
      "ping": () => ({}),
      "ui/initialize": () => greeting(card, surroundings()),
      "ui/notifications/initialized"() {
        bridge.notify("ui/notifications/tool-input", { arguments: card.arguments });
        bridge.notify("ui/notifications/tool-result", card.result);
      },
      "tools/call": (p) => relay("/card/call", { name: p.name, arguments: p.arguments }),
      "resources/read": (p) => relay("/card/read", { uri: p.uri }),
      "ui/message"(p) {
        // Not straight into the prompt box, where the person may be about to press Enter.
        const text = textOf(p), use = () => {
          fill(banner);
          display("inline");
          onPrompt(text);
        };
        if (text) offer(el("span", {}, `The card suggests a message: “${text}”`), button("Use it", use));
        return { isError: !text };
      },
      "ui/update-model-context"(p) {
        onContext(card.server, textOf(p));
        return {};
      },
      "ui/open-link"({ url }) {
        const anchor = link(String(url), "Open", "button");
        if (anchor) offer(el("span", {}, "The card wants to open ", el("code", {}, anchor.href)), anchor);
        return { isError: !anchor };
      },
      "ui/download-file"({ contents }) {
        const files = contents.slice(0, 10).map(download).filter(Boolean);
        if (files.length) offer(el("span", {}, "The card offers a download"), ...files);
        return { isError: !files.length };
      },
      "ui/request-display-mode"({ mode }) {
        // A card takes the whole page only in answer to a click.
        if (mode === "inline" || (mode === "fullscreen" && navigator.userActivation.isActive)) display(mode);
        return { mode: surroundings().displayMode };
      },
      "ui/notifications/size-changed"(p) {
        if (p.height > 0) height = p.height;
        resize();
      },
      "notifications/message": (p) => console.info(`card of ${card.server}:`, p.level, p.data),
    };
  }

  async function open() {
    await bridge?.close();
    frame?.remove();
    node.classList.remove("stopped");
    fill(banner, el("span.soft", {}, "Opening the card…"));
    let card;
    try {
      card = await send("POST", `${path}/card`);
    } catch (error) {
      return fail(error);
    }
    if (closed) return;
    const { port, query, allow, ignored } = card.frame;
    fill(banner, ignored.length > 0 && el("span.soft", {}, `Not granted to this card: ${ignored.join(", ")}`));
    frame = el("iframe", { title: `Card of ${card.server}`, sandbox: "allow-scripts allow-same-origin allow-forms", allow });
    frame.src = `http://${location.hostname}:${port}/?${query}`;
    bridge = new Bridge(frame, { html: card.html, allow }, handlers(card));
    node.append(frame);
  }

  whenSeen(node, open);
  dark.addEventListener("change", changed);
  return {
    node,
    close() {
      closed = true;
      dark.removeEventListener("change", changed);
      return bridge?.close();
    },
  };
}

function greeting({ tool, frame }, surroundings) {
  const text = { text: {} };
  return {
    protocolVersion: "2026-01-26",
    hostInfo: { name: "harness", version: "1" },
    hostCapabilities: {
      serverTools: {}, serverResources: {}, openLinks: {}, downloadFile: {}, logging: {},
      message: text, updateModelContext: { ...text, structuredContent: {} },
      sandbox: { permissions: frame.allow ? { clipboardWrite: {} } : {} },
    },
    hostContext: {
      ...surroundings,
      toolInfo: { tool: { name: tool.tool, description: tool.description, inputSchema: { ...tool.input_schema, type: "object" } } },
      availableDisplayModes: ["inline", "fullscreen"],
      platform: "web",
      locale: navigator.language,
      timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    },
  };
}

function textOf({ content = [], structuredContent }) {
  const parts = [content].flat().filter((part) => part?.type === "text").map((part) => part.text);
  const text = [...parts, structuredContent && JSON.stringify(structuredContent)].filter(Boolean).join("\n");
  if (text.length > maxText) throw new Error(`the text is longer than ${maxText} characters`);
  return text;
}

function download({ resource, uri }) {
  if (!resource) return link(String(uri), String(uri), "button");
  // With a type of its own, an HTML file could be opened under this page's origin.
  const blob = new Blob([resource.text ?? Uint8Array.from(atob(resource.blob), (c) => c.charCodeAt(0))], { type: "application/octet-stream" });
  const name = String(resource.uri).split("/").pop() || "download";
  return el("a.button", { href: URL.createObjectURL(blob), download: name }, `${name} (${size(blob.size)})`);
}
