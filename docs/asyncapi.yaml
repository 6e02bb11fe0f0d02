asyncapi: 3.0.0
info:
  title: hookweir over NATS
  version: "1"
  description: The subjects of a router. Operations are the router's own, so a client sends what the router receives.
defaultContentType: application/json
servers:
  local:
    host: 127.0.0.1:4222
    protocol: nats
    security:
      - type: userPassword
        description: A key's name and its secret.
operations:
  judgeEvent:
    action: receive
    summary: Judge and record an agent's event. Without a reply subject it is handled all the same.
    channel: {$ref: "#/channels/events"}
    reply:
      channel: {$ref: "#/channels/inbox"}
      messages: [{$ref: "#/channels/inbox/messages/outcome"}]
  answerVerb:
    action: receive
    summary: Answer any other request.
    channel: {$ref: "#/channels/verbs"}
    reply:
      channel: {$ref: "#/channels/inbox"}
      messages: [{$ref: "#/channels/inbox/messages/reply"}, {$ref: "#/channels/inbox/messages/refusal"}]
  askService:
    action: send
    summary: Ask a hook service for its verdict.
    channel: {$ref: "#/channels/services"}
    reply:
      channel: {$ref: "#/channels/inbox"}
      messages: [{$ref: "#/channels/inbox/messages/verdict"}]
  feedRecord:
    action: send
    summary: Copy each record of the journal to the stream HOOKS, in order.
    channel: {$ref: "#/channels/feed"}
components:
  parameters:
    key: {description: "The caller's NATS user name."}
    agent: {description: "The agent's name: 1 to 64 letters, digits, '_' or '-'."}
    event: {description: "The event's name, which spans several tokens.", examples: [tool.before, custom.lookup]}
  messages:
    event:
      summary: A CloudEvent. In binary mode the payload is its data, and each attribute is a ce- header.
      contentType: application/cloudevents+json
      payload: {$ref: "schemas/event.schema.json"}
channels:
  events:
    address: hooks.agent.{key}.{agent}.{event}
    parameters:
      key: {$ref: "#/components/parameters/key"}
      agent: {$ref: "#/components/parameters/agent"}
      event: {$ref: "#/components/parameters/event"}
    messages:
      event: {$ref: "#/components/messages/event"}
  services:
    address: hooks.service.{name}
    description: The event as rewritten so far, with agent, caller and timeoutms. Any reply to hookweir.service.probe.v1 will do.
    parameters:
      name: {description: "The service's name, which is also that of its key."}
    messages:
      event: {$ref: "#/components/messages/event"}
  feed:
    address: hooks.feed.{agent}.{event}
    description: An observer pulls from the consumers that observers.register names.
    parameters:
      agent: {$ref: "#/components/parameters/agent"}
      event: {$ref: "#/components/parameters/event"}
    messages:
      record:
        contentType: application/cloudevents+json
        payload: {$ref: "schemas/record.schema.json"}
  inbox:
    address: _INBOX.{key}.{token}
    description: The reply subject of a request.
    parameters:
      key: {$ref: "#/components/parameters/key"}
      token: {description: "Whatever the client chooses."}
    messages:
      outcome:
        contentType: application/cloudevents+json
        payload: {$ref: "schemas/outcome.schema.json"}
      verdict:
        summary: A service that fails sets the header Nats-Service-Error instead.
        payload: {$ref: "schemas/verdict.schema.json"}
      reply:
        summary: The reply to a verb, which schemas/verbs.schema.json gives as VERB.reply.
        payload: {type: [object, array, "null"]}
      refusal:
        headers:
          type: object
          properties:
            Nats-Service-Error: {type: string}
            Nats-Service-Error-Code: {type: string}
        payload: {$ref: "schemas/verbs.schema.json#/$defs/refusal"}
  verbs:
    address: hooks.api.{key}.{verb}
    parameters:
      key: {$ref: "#/components/parameters/key"}
      verb: {description: "The name of one of the messages."}
    messages:
# The rest is generated: go test ./cmd/node -run APIDocuments -update
      approvals.answer: {summary: "Roles: approver, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/approvals.answer.request"}}
      approvals.list: {summary: "Roles: approver, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/approvals.list.request"}}
      approvals.show: {summary: "Roles: approver, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/approvals.show.request"}}
      approvals.wait: {summary: "Roles: agent, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/approvals.wait.request"}}
      approvals.withdraw: {summary: "Roles: agent, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/approvals.withdraw.request"}}
      audit.checkpoint: {summary: "Roles: auditor, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/audit.checkpoint.request"}}
      audit.leaves: {summary: "Roles: auditor, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/audit.leaves.request"}}
      audit.prune: {summary: "Roles: admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/audit.prune.request"}}
      audit.rotate: {summary: "Roles: admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/audit.rotate.request"}}
      audit.sign: {summary: "Roles: auditor, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/audit.sign.request"}}
      audit.subtrees: {summary: "Roles: auditor, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/audit.subtrees.request"}}
      backup.plan: {summary: "Roles: admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/backup.plan.request"}}
      config.check: {summary: "Roles: admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/config.check.request"}}
      config.get: {summary: "Roles: auditor, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/config.get.request"}}
      config.list: {summary: "Roles: auditor, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/config.list.request"}}
      config.publish: {summary: "Roles: admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/config.publish.request"}}
      config.rollback: {summary: "Roles: admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/config.rollback.request"}}
      console.link: {summary: "Roles: auditor, approver, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/console.link.request"}}
      hooks.list: {summary: "Roles: auditor, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/hooks.list.request"}}
      inputs: {summary: "Roles: agent, auditor, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/inputs.request"}}
      keys.create: {summary: "Roles: admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/keys.create.request"}}
      keys.list: {summary: "Roles: admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/keys.list.request"}}
      keys.revoke: {summary: "Roles: admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/keys.revoke.request"}}
      keys.rotate: {summary: "Roles: admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/keys.rotate.request"}}
      observers.check: {summary: "Roles: observer, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/observers.check.request"}}
      observers.fail: {summary: "Roles: observer, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/observers.fail.request"}}
      observers.failed: {summary: "Roles: auditor, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/observers.failed.request"}}
      observers.list: {summary: "Roles: auditor, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/observers.list.request"}}
      observers.redrive: {summary: "Roles: admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/observers.redrive.request"}}
      observers.register: {summary: "Roles: observer, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/observers.register.request"}}
      observers.remove: {summary: "Roles: admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/observers.remove.request"}}
      observers.retry: {summary: "Roles: admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/observers.retry.request"}}
      records.read: {summary: "Roles: auditor, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/records.read.request"}}
      whoami: {summary: "Roles: agent, service, observer, auditor, approver, admin.", payload: {$ref: "schemas/verbs.schema.json#/$defs/whoami.request"}}
