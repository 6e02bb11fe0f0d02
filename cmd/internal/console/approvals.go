package console

import (
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hookweir/hookweir/schema/api"
)

const (
	listedApprovals = 100
	// Larger arguments are left off the list, and must be opened to be answered.
	listedArguments = 4 << 10
	argumentsPart   = 256 << 10
	leadUpRecords   = 8
)

// question is an approval that waits.
type question struct {
	api.PendingApproval
	Text        string // the arguments, or one part of them
	Withheld    bool
	Part, Parts int
	MayRead     bool // the caller may read its session
	LeadUp      []row
}

func (q question) Previous() int { return q.Part - 1 }
func (q question) Next() int     { return (q.Part + 1) % (q.Parts + 1) }

func showApprovals(v *visit) error {
	waiting, err := api.ListApprovals.Call(v.ctx, v.router, api.None{})
	if err != nil {
		return err
	}
	var p struct {
		Questions []question
		Unlisted  int
	}
	p.Unlisted = max(len(waiting)-listedApprovals, 0)
	for _, a := range waiting[:len(waiting)-p.Unlisted] {
		q := question{PendingApproval: a, MayRead: v.caller.Has(api.ReadRecords.Roles...), Withheld: len(a.Arguments) < a.Size || a.Size > listedArguments}
		if !q.Withheld {
			q.Text = indented(a.Arguments)
		}
		p.Questions = append(p.Questions, q)
	}
	return v.show("approvals", "Approvals", p)
}

func showApproval(v *visit) error {
	a, err := api.ShowApproval.Call(v.ctx, v.router, api.ApprovalRef{ID: v.PathValue("id")})
	if err != nil {
		return err
	}
	parts := split(indented(a.Arguments), argumentsPart)
	q := question{PendingApproval: a, MayRead: v.caller.Has(api.ReadRecords.Roles...), Parts: len(parts)}
	q.Part = int(min(max(v.number("part"), 1), uint64(len(parts))))
	if q.Text = parts[q.Part-1]; q.MayRead && a.Session != "" {
		s, err := v.read(api.Query{Filter: api.Filter{Sessions: []string{a.Session}, Agents: []string{a.Agent}}, Backward: true, Limit: leadUpRecords})
		if err != nil {
			return err
		}
		slices.Reverse(s.Records)
		q.LeadUp = rowsOf(s.Records)
	}
	return v.show("approval", "Approval", q)
}

// split cuts text between characters, into one part at least.
func split(text string, size int) (parts []string) {
	for len(text) > size {
		end := size
		for !utf8.RuneStart(text[end]) {
			end--
		}
		parts, text = append(parts, text[:end]), text[end:]
	}
	return append(parts, text)
}

func downloadArguments(v *visit) error {
	a, err := api.ShowApproval.Call(v.ctx, v.router, api.ApprovalRef{ID: v.PathValue("id")})
	if err == nil {
		_, _ = io.WriteString(v.attach("arguments.json", "application/json"), string(a.Arguments))
	}
	return err
}

func answerApproval(v *visit) error {
	done := map[string]string{"approve": "approved", "reject": "rejected"}[v.PostForm.Get("answer")]
	if done == "" {
		return api.Errorf(api.Invalid, "the answer must be approve or reject")
	}
	answer := api.ApprovalAnswer{ID: v.PathValue("id"), Approve: done == "approved", Via: "console", Note: strings.TrimSpace(unixLines(v.PostForm.Get("note")))}
	if _, err := api.AnswerApproval.Call(v.ctx, v.router, answer); err != nil {
		return err
	}
	return v.redirect("/console/approvals?done=" + done)
}
