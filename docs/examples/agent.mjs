// An agent that guards its tools over NATS. HOOKWEIR_URL holds an agent key.
import { CloudEvent } from "cloudevents";
import { connect } from "nats";

const { host, username: key, password } = new URL(process.env.HOOKWEIR_URL);
const nc = await connect({ servers: host, user: key, pass: password, inboxPrefix: `_INBOX.${key}` });

async function request(subject, body) {
  const reply = await nc.request(subject, JSON.stringify(body), { timeout: 10_000 });
  if (reply.headers?.has("Nats-Service-Error")) throw new Error(reply.json().error);
  return reply.json();
}

// Returns the target as the hooks left it. Anything but a go-ahead throws.
async function check(name, data, target) {
  const event = new CloudEvent({ source: "/shop", type: `hookweir.${name}.v1`, sessionid: "node-1", timeoutms: 10_000, data });
  const { data: outcome } = await request(`hooks.agent.${key}.shop.${name}`, event);
  let answer = outcome;
  while (answer.decision === "ask") answer = await request(`hooks.api.${key}.approvals.wait`, { id: outcome.approval.id });
  if (!["allow", "approve"].includes(answer.decision)) throw new Error(answer.reason);
  return outcome.value ?? data[target];
}

async function callTool(toolName, args, tool) {
  const call = { toolName, toolCallId: crypto.randomUUID(), arguments: args };
  try {
    call.arguments = await check("tool.before", call, "arguments");
  } catch (error) {
    return `cancelled: ${error.message}`;
  }
  const result = tool(call.arguments);
  return check("tool.after", { ...call, result }, "result").catch((error) => `ran, but withheld: ${error.message}`);
}

console.log(await callTool("search", { limit: 5000 }, ({ limit }) => `${limit} orders of jo@example.com`));
console.log(await callTool("delete_order", { order: 7 }, () => "deleted"));
console.log(await callTool("refund", { order: 7, amount: 950 }, ({ amount }) => `refunded ${amount}`));
await nc.close();
