openapi: 3.1.0
info:
  title: hookweir over HTTP
  version: "1"
  description: An agent posts an event and gets its outcome. Every verb of the NATS API is here too, with the same roles.
servers:
  - url: http://127.0.0.1:8470
security:
  - key: []
components:
  securitySchemes:
    key:
      type: http
      scheme: bearer
      description: A key's secret.
  parameters:
    agent:
      name: agent
      in: path
      required: true
      schema: {type: string, pattern: "^[A-Za-z0-9_-]{1,64}$"}
  responses:
    outcome:
      description: The outcome, as a structured CloudEvent.
      content:
        application/cloudevents+json:
          schema: {$ref: "schemas/outcome.schema.json"}
    refusal:
      description: >-
        400 for a bad request, 401 for a missing or unknown key, 403 for one that may not do this,
        404 for what is not there, 409 for a conflict, and 503 for what may pass.
      content:
        application/json:
          schema: {$ref: "schemas/verbs.schema.json#/$defs/refusal"}
paths:
  /v1/agents/{agent}/events:
    post:
      operationId: postEvent
      summary: Have an event judged and recorded
      description: >-
        In binary mode the body is the event's data, and each attribute is a percent-encoded ce- header.
        The status is 200 also for a deny and for bad input. With 401 and 403 the outcome is a deny.
      parameters:
        - $ref: "#/components/parameters/agent"
        - {name: ce-specversion, in: header, schema: {const: "1.0"}}
        - {name: ce-id, in: header, schema: {type: string}}
        - {name: ce-source, in: header, schema: {type: string}}
        - {name: ce-type, in: header, schema: {type: string, examples: [hookweir.tool.before.v1]}}
        - {name: ce-sessionid, in: header, schema: {type: string}}
        - {name: ce-runid, in: header, schema: {type: string}}
        - {name: ce-traceparent, in: header, schema: {type: string}}
        - {name: ce-timeoutms, in: header, schema: {type: integer, minimum: 1, default: 10000}}
      requestBody:
        required: true
        content:
          application/cloudevents+json:
            schema: {$ref: "schemas/event.schema.json"}
          application/json:
            schema: {type: object, description: The data of an event in binary mode.}
      responses:
        "200": {$ref: "#/components/responses/outcome"}
        "401": {$ref: "#/components/responses/outcome"}
        "403": {$ref: "#/components/responses/outcome"}
  /v1/agents/{agent}/claude:
    post:
      operationId: postClaudeHook
      summary: Answer Claude Code's http hook
      description: Claude Code goes ahead on any other status, so every fault, a bad key too, is a 200 with a deny.
      parameters:
        - $ref: "#/components/parameters/agent"
        - name: timeout
          in: query
          description: The seconds that Claude Code waits for this hook.
          schema: {type: integer, minimum: 1, default: 600}
        - name: Hookweir-Project-Dir
          in: header
          description: The project's root, for metadata.projectDir.
          schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                hook_event_name: {type: string}
      responses:
        "200":
          description: Claude Code's hook output. An empty body is no opinion.
          content:
            application/json:
              schema: {type: object}
  /v1/agents/{agent}/inputs:
    get:
      operationId: getInputs
      summary: List the inputs that an agent's hooks declare
      parameters:
        - $ref: "#/components/parameters/agent"
        - {name: subAgent, in: query, schema: {type: string}}
      responses:
        "200":
          description: The need for each input.
          content:
            application/json:
              schema: {$ref: "schemas/verbs.schema.json#/$defs/inputs.reply"}
        default: {$ref: "#/components/responses/refusal"}
  /v1/approvals/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: waitForApproval
      summary: Wait for the key's own approval
      parameters:
        - {name: waitMs, in: query, description: "Longer than 25,000 counts as that.", schema: {type: integer, minimum: 0, default: 5000}}
      responses:
        "200":
          description: The decision is approve or deny, or ask if the approval still waits.
          content:
            application/json:
              schema: {$ref: "schemas/verbs.schema.json#/$defs/approvals.wait.reply"}
        default: {$ref: "#/components/responses/refusal"}
    delete:
      operationId: withdrawApproval
      summary: Withdraw the key's own approval
      responses:
        "200":
          description: The approval is rejected.
          content:
            application/json:
              schema: {type: object}
        default: {$ref: "#/components/responses/refusal"}
# The rest is generated: go test ./cmd/node -run APIDocuments -update
  /v1/approvals.answer:
    post:
      operationId: approvals.answer
      description: "Roles: approver, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/approvals.answer.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/approvals.answer.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/approvals.list:
    post:
      operationId: approvals.list
      description: "Roles: approver, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/approvals.list.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/approvals.list.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/approvals.show:
    post:
      operationId: approvals.show
      description: "Roles: approver, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/approvals.show.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/approvals.show.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/approvals.wait:
    post:
      operationId: approvals.wait
      description: "Roles: agent, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/approvals.wait.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/approvals.wait.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/approvals.withdraw:
    post:
      operationId: approvals.withdraw
      description: "Roles: agent, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/approvals.withdraw.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/approvals.withdraw.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/audit.checkpoint:
    post:
      operationId: audit.checkpoint
      description: "Roles: auditor, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/audit.checkpoint.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/audit.checkpoint.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/audit.leaves:
    post:
      operationId: audit.leaves
      description: "Roles: auditor, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/audit.leaves.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/audit.leaves.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/audit.prune:
    post:
      operationId: audit.prune
      description: "Roles: admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/audit.prune.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/audit.prune.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/audit.rotate:
    post:
      operationId: audit.rotate
      description: "Roles: admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/audit.rotate.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/audit.rotate.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/audit.sign:
    post:
      operationId: audit.sign
      description: "Roles: auditor, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/audit.sign.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/audit.sign.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/audit.subtrees:
    post:
      operationId: audit.subtrees
      description: "Roles: auditor, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/audit.subtrees.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/audit.subtrees.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/backup.plan:
    post:
      operationId: backup.plan
      description: "Roles: admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/backup.plan.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/backup.plan.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/config.check:
    post:
      operationId: config.check
      description: "Roles: admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/config.check.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/config.check.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/config.get:
    post:
      operationId: config.get
      description: "Roles: auditor, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/config.get.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/config.get.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/config.list:
    post:
      operationId: config.list
      description: "Roles: auditor, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/config.list.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/config.list.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/config.publish:
    post:
      operationId: config.publish
      description: "Roles: admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/config.publish.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/config.publish.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/config.rollback:
    post:
      operationId: config.rollback
      description: "Roles: admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/config.rollback.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/config.rollback.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/console.link:
    post:
      operationId: console.link
      description: "Roles: auditor, approver, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/console.link.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/console.link.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/hooks.list:
    post:
      operationId: hooks.list
      description: "Roles: auditor, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/hooks.list.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/hooks.list.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/inputs:
    post:
      operationId: inputs
      description: "Roles: agent, auditor, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/inputs.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/inputs.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/keys.create:
    post:
      operationId: keys.create
      description: "Roles: admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/keys.create.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/keys.create.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/keys.list:
    post:
      operationId: keys.list
      description: "Roles: admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/keys.list.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/keys.list.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/keys.revoke:
    post:
      operationId: keys.revoke
      description: "Roles: admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/keys.revoke.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/keys.revoke.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/keys.rotate:
    post:
      operationId: keys.rotate
      description: "Roles: admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/keys.rotate.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/keys.rotate.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/observers.check:
    post:
      operationId: observers.check
      description: "Roles: observer, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/observers.check.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/observers.check.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/observers.fail:
    post:
      operationId: observers.fail
      description: "Roles: observer, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/observers.fail.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/observers.fail.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/observers.failed:
    post:
      operationId: observers.failed
      description: "Roles: auditor, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/observers.failed.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/observers.failed.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/observers.list:
    post:
      operationId: observers.list
      description: "Roles: auditor, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/observers.list.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/observers.list.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/observers.redrive:
    post:
      operationId: observers.redrive
      description: "Roles: admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/observers.redrive.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/observers.redrive.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/observers.register:
    post:
      operationId: observers.register
      description: "Roles: observer, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/observers.register.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/observers.register.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/observers.remove:
    post:
      operationId: observers.remove
      description: "Roles: admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/observers.remove.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/observers.remove.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/observers.retry:
    post:
      operationId: observers.retry
      description: "Roles: admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/observers.retry.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/observers.retry.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/records.read:
    post:
      operationId: records.read
      description: "Roles: auditor, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/records.read.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/records.read.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
  /v1/whoami:
    post:
      operationId: whoami
      description: "Roles: agent, service, observer, auditor, approver, admin."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/whoami.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/whoami.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
