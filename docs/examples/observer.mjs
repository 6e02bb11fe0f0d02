// An observer that prints every tool call, and resumes where it stopped.
// HOOKWEIR_URL holds an observer key, whose name is the observer's.
import { CloudEvent } from "cloudevents";
import { connect } from "nats";

const { host, username: name, password } = new URL(process.env.HOOKWEIR_URL);
const nc = await connect({ servers: host, user: name, pass: password, inboxPrefix: `_INBOX.${name}` });

const interest = JSON.stringify({ name, events: ["tool.before"] });
const reply = await nc.request(`hooks.api.${name}.observers.register`, interest, { timeout: 10_000 });
const { error, prefix, sources } = reply.json();
if (error) throw new Error(error);

// One source is the feed. The other holds what an operator has sent again.
async function follow({ stream, consumer }) {
  const records = await nc.jetstream({ apiPrefix: prefix }).consumers.get(stream, consumer);
  for await (const message of await records.consume()) {
    const record = new CloudEvent(message.json());
    console.log(Number(record.sequence), record.agent, record.data.toolName, record.decision);
    await message.ackAck(); // only now: a record that is not acknowledged comes again
  }
}
await Promise.all(sources.map(follow));
