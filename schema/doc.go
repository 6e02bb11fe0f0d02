// Package schema holds what agents, routers and subscribers share: the event
// catalog and its typed payloads, verdicts and how they merge, records, the
// handler types, subjects, and the CloudEvents codec.
package schema
