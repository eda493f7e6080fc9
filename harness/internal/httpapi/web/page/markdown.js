// The Markdown that models write, built as elements. HTML in it stays text, and
// images are not loaded.
import { el, link } from "./dom.js";

const fence = /^\s*(```+|~~~+)/, heading = /^#{1,6}\s+(.*)/, bullet = /^(\s*)([-*+]|\d{1,9}[.)])\s+(.*)/, rule = /^\s*\|[\s:|-]+$/;
const span = /`([^`\n]+)`|\*\*([^*\n]+)\*\*|(?<![\w*])\*([^*\s][^*\n]*)\*(?![\w*])|\[([^[\]\n]{1,300})\]\(([^()\s]{1,2000})\)/g;

export function markdown(text) {
  const lines = text.split("\n"), blocks = [];
  let at = 0;
  const take = (wanted) => {
    const start = at;
    while (at < lines.length && wanted(lines[at])) at++;
    return lines.slice(start, at);
  };
  const startsTable = () => lines[at].trim().startsWith("|") && rule.test(lines[at + 1] ?? "");
  while (at < lines.length) {
    const line = lines[at], mark = line.match(fence)?.[1];
    if (!line.trim()) {
      at++;
    } else if (mark) {
      at++;
      blocks.push(el("pre", {}, take((l) => !l.trim().startsWith(mark)).join("\n")));
      at++;
    } else if (heading.test(line)) {
      blocks.push(el("h3", {}, inline(lines[at++].match(heading)[1])));
    } else if (bullet.test(line)) {
      blocks.push(list(take((l) => bullet.test(l)).map((l) => l.match(bullet))));
    } else if (startsTable()) {
      blocks.push(table(take((l) => l.trim().startsWith("|"))));
    } else {
      blocks.push(el("p", {}, inline(take((l) => l.trim() && ![fence, heading, bullet].some((other) => other.test(l)) && !startsTable()).join("\n"))));
    }
  }
  return blocks;
}

function list(items) {
  const [, depth, marker] = items[0], start = parseInt(marker);
  const node = Number.isNaN(start) ? el("ul") : el("ol", { start });
  while (items.length) {
    const li = node.appendChild(el("li", {}, inline(items.shift()[3])));
    const next = items.findIndex(([, indent]) => indent.length <= depth.length), nested = items.splice(0, next < 0 ? items.length : next);
    if (nested.length) li.append(list(nested));
  }
  return node;
}

function table([head, , ...rows]) {
  const row = (line, tag) => el("tr", {}, line.trim().replace(/^\||\|$/g, "").split("|").map((cell) => el(tag, {}, inline(cell.trim()))));
  return el("table", {}, row(head, "th"), rows.map((line) => row(line, "td")));
}

function inline(text) {
  const parts = [];
  let at = 0;
  for (const match of text.matchAll(span)) {
    const [all, code, strong, slanted, label, url] = match;
    const node = code ? el("code", {}, code) : strong ? el("strong", {}, inline(strong)) : slanted ? el("em", {}, slanted) : link(url, label);
    parts.push(text.slice(at, match.index), node ?? all);
    at = match.index + all.length;
  }
  return [...parts, text.slice(at)];
}
