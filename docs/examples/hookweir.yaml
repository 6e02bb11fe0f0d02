# The policy that the example agents meet.
hooks:
  - name: no-deleting
    events: [tool.before]
    tools: [delete_order]
    rule: {decision: deny, reason: Orders are never deleted.}
  - name: short-searches
    events: [tool.before]
    tools: [search]
    rule: {patch: {limit: 10}}
  - name: big-refunds
    events: [tool.before]
    tools: [refund]
    when: data.arguments.amount > 500
    rule: {decision: ask, reason: Refund above 500.}
  - name: mask-mail
    events: [tool.after]
    redact: {detect: [email]}
