// Starts an MCP server with the official client, makes the calls that the first
// argument lists, and prints the number of tools and then each result.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [calls, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "e2e", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
console.log((await client.listTools()).tools.length); // from now on, results are held to their schemas
for (const call of JSON.parse(calls)) console.log(JSON.stringify(await client.callTool(call)));
await client.close();
