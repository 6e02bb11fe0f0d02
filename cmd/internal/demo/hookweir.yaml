# The demo's hooks. Those with `service` are answered by Go functions; the
# router does the others by itself.
hooks:
  - name: load-customer
    events: [run.start]
    agents: [bank-*]
    inputs: {customerId: trusted}
    service: customers

  - name: no-closing
    events: [tool.before]
    tools: [close_account]
    rule: {decision: deny, reason: Accounts are closed only at a branch.}

  - name: cap-limit
    events: [tool.before]
    tools: [set_card_limit]
    service: risk
    rewrites: true

  - name: big-refunds
    events: [tool.before]
    tools: [refund]
    when: data.arguments.amount > 500
    rule: {decision: ask, reason: Refund above 500.}

  - name: mask-accounts
    events: [tool.after]
    redact: {patterns: ['ACC-\d{8}']}

  - name: no-promises
    events: [run.end]
    service: compliance

  - name: friendly-errors
    events: [run.error]
    rule: {value: "Sorry, that did not work. Please try again in a few minutes."}
