package api

import "time"

// NewConsoleLink returns a link that signs the caller in to the console of the
// router that answers, once.
var NewConsoleLink = Verb[None, ConsoleLink]{"console.link", []Role{RoleAuditor, RoleApprover}}

// ConsoleLink is as good as the caller's key until it is used or expires.
type ConsoleLink struct {
	URL     string    `json:"url"`
	Expires time.Time `json:"expires"`
}
