package api

import "time"

// The verbs that read and change the config.
var (
	// GetConfig returns one revision, with its text.
	GetConfig = Verb[RevisionRef, Revision]{"config.get", []Role{RoleAuditor}}
	// ListConfigs returns revisions without their text, newest first.
	ListConfigs = Verb[RevisionQuery, RevisionList]{"config.list", []Role{RoleAuditor}}
	// CheckConfig says whether this router would run a draft. It changes nothing.
	CheckConfig = Verb[Draft, Findings]{"config.check", nil}
	// PublishConfig puts a draft in force. A draft with errors is [Invalid]; a
	// stale base, or a followed file without TakeOver, is a [Conflict].
	PublishConfig = Verb[Publication, Published]{"config.publish", nil}
	// RollBackConfig publishes an earlier revision's text as a new revision.
	RollBackConfig = Verb[Rollback, Published]{"config.rollback", nil}
)

// RevisionRef names a revision. Zero names the newest, which is in force.
type RevisionRef struct {
	Number uint64 `json:"number,omitzero"`
}

// Revision is one published config. Where none was ever published, the
// revision in force has the number zero and no text.
type Revision struct {
	Number   uint64    `json:"number"`
	By       string    `json:"by"` // the key that published it
	At       time.Time `json:"at,omitzero"`
	Digest   string    `json:"digest,omitempty"`
	File     string    `json:"file,omitempty"`    // where its text came from; relative paths start in that directory
	Followed bool      `json:"followed,omitzero"` // a router that followed the file published it
	Restores uint64    `json:"restores,omitzero"` // the revision that it rolled back to
	Text     string    `json:"text,omitempty"`
}

// RevisionQuery asks for a page of revisions.
type RevisionQuery struct {
	Before uint64 `json:"before,omitzero"` // unset, start at the newest
	Limit  int    `json:"limit,omitzero"`  // at most, and by default, 100
}

// RevisionList is a page of revisions. There are more unless the last is number 1.
type RevisionList struct {
	Revisions []Revision `json:"revisions"`
	Following Following  `json:"following,omitzero"`
}

// Following is the file that a running router follows, if one does.
type Following struct {
	File    string `json:"file"`
	Refused string `json:"refused,omitempty"` // why the file as it stands is not published
}

// Draft is a config that is not yet published.
type Draft struct {
	Text string `json:"text"`
	File string `json:"file,omitempty"` // an absolute path
}

// Findings are what a router makes of a draft, each with its line.
type Findings struct {
	Errors    []string  `json:"errors"`
	Warnings  []string  `json:"warnings"`
	Following Following `json:"following,omitzero"` // publishing would have to take over from it
}

// Change holds the terms on which the config in force is replaced.
type Change struct {
	Base     *uint64 `json:"base,omitempty"`    // the revision that must still be in force; unset, any
	TakeOver bool    `json:"takeOver,omitzero"` // replace even a file that a router follows
}

// Publication asks for a draft to be put in force.
type Publication struct {
	Draft
	Change
}

// Rollback asks for an earlier revision to be put in force again.
type Rollback struct {
	To uint64 `json:"to"`
	Change
}

// Published is the revision that is in force after a change.
type Published struct {
	Number    uint64   `json:"number"`
	Unchanged bool     `json:"unchanged,omitzero"` // it was in force already
	Warnings  []string `json:"warnings,omitempty"`
}
