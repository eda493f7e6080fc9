// A resolver in AssemblyScript, written against docs/abi.md with no SDK. It reads
// a project's Procfile.mcp, each of whose lines is "NAME: COMMAND ARGUMENTS".
//
//   npx --package assemblyscript asc plugin.ts -O --use abort= -o procfile.wasm

@external("harness_v1", "read")
declare function read(dst: usize, cap: i32): i32;
@external("harness_v1", "call")
declare function call(fn: usize, fnLen: i32, req: usize, reqLen: i32): i32;
@external("harness_v1", "reply")
declare function reply(ptr: usize, len: i32): void;

const FILE = '"./Procfile.mcp"';

export function harness_v1_handle(opLen: i32, _reqLen: i32): void {
  const op = take(opLen);
  let answer = '{"error": {"code": "unsupported", "message": "no such op"}}';
  if (op == "describe") {
    answer = `{"ok": {"plugins": [{"name": "procfile", "version": "1.0.0", "hooks": ["resolve"],
      "grants": {"read": [${FILE}]}, "only_if": [${FILE}]}]}}`;
  } else if (op == "resolve") {
    answer = resolve();
  }
  const bytes = String.UTF8.encode(answer);
  reply(changetype<usize>(bytes), bytes.byteLength);
}

function resolve(): string {
  const answer = host("fs.read", `{"path": ${FILE}}`);
  const text = field(answer, "text");
  if (text === null) {
    // A host's error has the form of a reply, so it can be passed on.
    return field(answer, "code") == "not_found" ? '{"ok": {"servers": []}}' : answer;
  }
  const servers: string[] = [];
  const lines = text.split("\n");
  for (let i = 0; i < lines.length; i++) {
    const line = lines[i].trim();
    if (line != "" && !line.startsWith("#")) servers.push(server(line));
  }
  return `{"ok": {"servers": [${servers.join(",")}]}}`;
}

function server(line: string): string {
  const colon = line.indexOf(":");
  const words = line.slice(colon + 1).replaceAll("\t", " ").split(" ").filter((w: string) => w != "").map<string>((w: string) => quote(w));
  const head = `"name": ${quote(colon < 0 ? line : line.slice(0, colon).trim())}, "source": ${FILE}`;
  if (colon < 0 || words.length == 0) return `{${head}, "invalid": "the line is not NAME: COMMAND"}`;
  return `{${head}, "command": ${words[0]}, "args": [${words.slice(1).join(",")}]}`;
}

function take(len: i32): string {
  const bytes = new ArrayBuffer(len);
  read(changetype<usize>(bytes), len);
  return String.UTF8.decode(bytes);
}

function host(fn: string, request: string): string {
  const name = String.UTF8.encode(fn), body = String.UTF8.encode(request);
  return take(call(changetype<usize>(name), name.byteLength, changetype<usize>(body), body.byteLength));
}

// The rest is as much JSON as this plugin needs. A larger one would use a library.

function quote(s: string): string {
  let out = "";
  for (let i = 0; i < s.length; i++) {
    const c = s.charCodeAt(i);
    out += c < 0x20 || c == 0x22 || c == 0x5c ? "\\u" + c.toString(16).padStart(4, "0") : s.charAt(i);
  }
  return `"${out}"`;
}

// field returns the string that follows the first string equal to key.
function field(json: string, key: string): string | null {
  let found = false;
  for (let i = 0; i < json.length; i++) {
    if (json.charAt(i) != '"') continue;
    const parts: string[] = [];
    for (i++; json.charAt(i) != '"'; i++) {
      let c = json.charAt(i);
      if (c == "\\") {
        c = json.charAt(++i);
        if (c == "u") {
          c = String.fromCharCode(I32.parseInt(json.substr(i + 1, 4), 16));
          i += 4;
        } else if ("bfnrt".includes(c)) {
          c = "\b\f\n\r\t".charAt("bfnrt".indexOf(c));
        }
      }
      parts.push(c);
    }
    if (found) return parts.join("");
    found = parts.join("") == key;
  }
  return null;
}
