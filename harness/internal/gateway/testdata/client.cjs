// Drives the gateway with an official client: `sdk` is the first line of the
// TypeScript SDK, and `client` the second, which speaks the modern protocol.
const [pkg, program] = process.argv.slice(2);
const modern = pkg === "client";
const { Client } = require(modern ? "@modelcontextprotocol/client" : "@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require(modern ? "@modelcontextprotocol/client/stdio" : "@modelcontextprotocol/sdk/client/stdio.js");

async function main() {
  let changed, grown;
  const zipped = new Promise((resolve) => (grown = resolve));
  const relisted = new Promise((resolve) => (changed = resolve));
  const client = new Client({ name: "test", version: "1" }, {
    capabilities: { elicitation: { form: {} } },
    versionNegotiation: { mode: { pin: "2026-07-28" } },
    listChanged: {
      tools: { onChanged: (_, tools) => tools?.some((t) => t.name === "mcp__a__fresh") && changed(true) },
      resources: { onChanged: (_, resources) => resources?.some((r) => r.name === "hi.gz") && grown(true) },
    },
  });
  client.setRequestHandler(modern ? "elicitation/create" : require("@modelcontextprotocol/sdk/types.js").ElicitRequestSchema,
    () => ({ action: "accept", content: { name: "Ada" } }));
  const transport = new StdioClientTransport({ command: program, args: ["mcp", "serve", "--wait", "2m"], env: process.env });
  let version;
  if (!modern) transport.setProtocolVersion = (v) => (version = v);
  await client.connect(transport);
  console.log("protocol:", version ?? client.getNegotiatedProtocolVersion());

  const call = (name, args, options) => client.callTool({ name, arguments: args }, ...(modern ? [options] : [undefined, options]));
  const text = async (name, args) => (await call(name, args)).content[0].text;
  await client.listTools();
  console.log("echo:", await text("mcp__all__echo", { message: "hi" }));
  console.log("structured:", typeof (await call("mcp__all__get-structured-content", { location: "Chicago" })).structuredContent.temperature);
  console.log("image:", (await call("mcp__all__get-tiny-image", {})).content.find((c) => c.type === "image").mimeType);
  console.log("elicited:", await text("mcp__a__elicit", { message: "who?" }));

  // The client drops reports that it reads together with the result, so this call is cancelled instead.
  const reports = [];
  const abort = new AbortController();
  const onprogress = (p) => reports.push(p.progress) === 2 && abort.abort();
  await call("mcp__a__progress", { steps: 10000, ms: 20 }, { onprogress, signal: abort.signal }).catch(() => {});
  console.log("progress:", reports.slice(0, 2).join(" "));

  await client.listPrompts();
  console.log("prompt:", (await client.getPrompt({ name: "mcp__a__greet", arguments: { who: "Ada" } })).messages[0].content.text);
  await client.listResources();
  console.log("resource:", (await client.readResource({ uri: "fake://note" })).contents[0].text);
  const { uriTemplate } = (await client.listResourceTemplates()).resourceTemplates.find((t) => t.uriTemplate.includes("text"));
  console.log("template:", (await client.readResource({ uri: uriTemplate.replace(/{.*}/, "7") })).contents[0].text);

  const link = (await call("mcp__all__gzip-file-as-resource", { name: "hi.gz", data: "data:text/plain,hi" })).content[0];
  console.log("linked:", (await client.readResource({ uri: link.uri })).contents[0].mimeType, await zipped);

  await call("mcp__a__add_tool", { name: "fresh" });
  console.log("added:", await relisted);
  console.log("status:", (await text("fleet_status", {})).split("\n")[0]);
  await client.close();
}

setTimeout(() => process.exit(2), 180_000).unref();
main().catch((error) => {
  console.error(error);
  process.exit(1);
});
