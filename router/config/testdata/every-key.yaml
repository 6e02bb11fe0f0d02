hooks:
  - name: load-customer
    events: [run.start]
    agents: [bank-*]
    scope: top
    inputs: {customerId: trusted}
    service: customer-story
    rewrites: true
    timeout: 500ms
    onFailure: skip
  - name: big-refunds
    events: [tool.before]
    tools: [refund]
    when: data.arguments.amount > 500
    rule: {decision: ask, reason: Refund above 500.}
    approval: {approvers: [finance-*], expires: 4h}
  - name: mask-cards
    events: [tool.after, model.after]
    redact: {detect: [secrets, card], patterns: ['ACC-\d{8}']}
  - name: dlp
    events: [prompt.submit]
    mode: shadow
    http: {url: "https://dlp.example.com/check", secretEnv: DLP_SECRET}
  - name: old-guard
    events: [tool.before]
    command: {run: [./guard.sh, ./as-is], dialect: claude}
  - name: try-again
    events: [tool.error]
    subAgents: [research-*]
    rule:
      context: [Try once more.]
      recovery: {action: retry, retries: 2}
  - name: review
    events: [run.end]
    service: review
    maxContinuations: 0

observers:
  - name: releases
    events: [agent.publish, config.changed]
    timeout: 3s
    http: {url: "https://ci.example.com/agents"}
  - name: denials
    agents: [bank-*]
    tools: [refund]
    when: data.outcome.decision == "deny"
    file: {path: denials.jsonl}

record:
  mask: [secrets, iban]
  omit: [model.before]
  retain: 400d
selfProtection: false
tests:
  - name: a large refund waits
    event: tool.before
    agent: bank-1
    data: {toolName: refund, arguments: {amount: 950}}
    expect: {decision: ask, hook: big-refunds}
