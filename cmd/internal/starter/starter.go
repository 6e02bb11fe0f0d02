// Package starter holds what a new user begins from: a config and a hook service.
package starter

import (
	"bytes"
	_ "embed"
	"fmt"
	"go/format"
	"reflect"
	"strings"
	"text/template"

	"github.com/hookweir/hookweir/schema"
)

// Config guards a coding agent, and has tests that show how.
//
//go:embed hookweir.yaml
var Config string

//go:embed service.go.tmpl
var serviceTemplate string

// answers show each ability in use.
var answers = map[schema.Ability]string{
	schema.CanAsk:      `schema.Ask.Because("why"), nil // a person decides`,
	schema.CanApprove:  `schema.Approve.Because("why"), nil // waive the agent's own prompt`,
	schema.CanContinue: `schema.Continue.Because("what is left to do"), nil`,
	schema.CanContext:  `schema.AddContext("for the model to read"), nil`,
	schema.CanSuppress: `schema.Verdict{SuppressOutput: true}, nil // hide it from the user`,
	schema.CanRecover:  `schema.Verdict{Recovery: &schema.Recovery{Action: schema.Retry}}, nil`,
}

// Service returns the Go source of a hook service for an event that agents publish.
func Service(event schema.Name, service string) ([]byte, error) {
	spec := event.Spec()
	payload := reflect.TypeOf(spec.Payload)
	view := struct {
		Event                 schema.Name
		Spec                  *schema.Spec
		Service, Type, Custom string
		Fields, Answers       []string
	}{Event: event, Spec: spec, Service: service, Type: payload.Name()}
	if spec.Name == schema.AnyCustom && event != schema.AnyCustom {
		view.Custom = strings.TrimPrefix(string(event), "custom.")
	}
	for _, field := range reflect.VisibleFields(payload) {
		if !field.Anonymous {
			view.Fields = append(view.Fields, fmt.Sprintf("%-18s %s", field.Name, field.Tag.Get("doc")))
		}
	}
	view.Answers = []string{`schema.Deny.Because("why"), nil // ` + spec.Denial}
	if spec.Target != "" {
		view.Answers = append(view.Answers, "schema.Rewrite(changed) // the new "+spec.Target)
	}
	for _, ability := range spec.Allows {
		view.Answers = append(view.Answers, answers[ability])
	}

	var source bytes.Buffer
	if err := template.Must(template.New("").Parse(serviceTemplate)).Execute(&source, view); err != nil {
		return nil, err
	}
	return format.Source(source.Bytes())
}
