package jsonschema_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	js "github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/jsonschema"
)

// validator checks texts against the schema as other languages get it: as JSON.
func validator(t *testing.T, shape *js.Schema) func(text string) error {
	t.Helper()
	text, err := shape.MarshalJSON()
	require.NoError(t, err)
	var published js.Schema
	require.NoError(t, published.UnmarshalJSON(text))
	resolved, err := published.Resolve(nil)
	require.NoError(t, err)
	return func(text string) error {
		var instance any
		require.NoError(t, schema.JSON(text).Decode(&instance))
		return resolved.Validate(instance)
	}
}

var samples = []string{`null`, `""`, `"x"`, `3`, `1.5`, `true`, `[]`, `["x"]`, `{}`}

func TestEventSchemaAgreesWithTheRouter(t *testing.T) {
	validate := validator(t, jsonschema.Event())
	verdicts := map[bool]int{}
	agree := func(text string) {
		t.Helper()
		e, err := schema.ParseEvent([]byte(text))
		if err == nil {
			err = e.Validate()
		}
		verdicts[err == nil]++
		assert.Equal(t, err == nil, validate(text) == nil, "%s: the router says %v", text, err)
	}
	event := func(name schema.Name, rest string) string {
		return fmt.Sprintf(`{"specversion":"1.0","id":"1","source":"/s","type":%q%s}`, name.Type(), rest)
	}
	for _, spec := range schema.Catalog() {
		name := schema.Name(strings.Replace(string(spec.Name), "*", "look.up", 1))
		least := schema.JSON(`{"unknown":1}`)
		for _, field := range spec.Fields {
			if field.Required {
				least = least.With(field.Name, `"x"`)
			}
		}
		agree(event(name, ""))
		for _, sample := range samples {
			agree(event(name, `,"data":`+sample))
			for _, field := range spec.Fields {
				agree(event(name, `,"data":`+string(least.With(field.Name, schema.JSON(sample)))))
			}
		}
	}
	for _, name := range []schema.Name{"tool.befor", "custom.*", "custom.", "custom.a b", "outcome"} {
		agree(event(name, ""))
	}
	for _, rest := range []string{
		`"timeoutms":2000`, `"timeoutms":"2000"`, `"timeoutms":0`, `"timeoutms":"soon"`, `"timeoutms":1e10`, `"mine":1`, `"mine":{}`, `"my_own":1`,
		`"data":{"metadata":{"cwd":"/"}}`, `"data":{"metadata":{"cwd":1}}`, `"data":{"reported":{"decision":"deny"}}`, `"data":{"reported":{"decision":"no"}}`,
		`"data":{"reported":{"steps":[{"hook":"h","decision":"allow"}]}}`, `"data":{"reported":{"steps":1}}`,
	} {
		agree(event(schema.EventRunStart, ","+rest))
	}
	for _, attribute := range []string{"specversion", "id", "source", "type"} {
		agree(string(schema.JSON(event(schema.EventRunStart, "")).With(attribute, "")))
		agree(string(schema.JSON(event(schema.EventRunStart, "")).With(attribute, `""`)))
	}
	assert.Greater(t, min(verdicts[true], verdicts[false]), 100)
}

func TestVerdictSchemaAgreesWithTheRouter(t *testing.T) {
	validate := validator(t, jsonschema.Verdict())
	permissive := schema.Spec{
		Target: "payload",
		Allows: []schema.Ability{schema.CanAsk, schema.CanApprove, schema.CanContinue, schema.CanContext, schema.CanSuppress, schema.CanRecover},
	}
	texts := append([]string{
		`{"decision":"deny","reason":"no"}`, `{"decision":"block"}`, `{"recovery":{"action":"retry","retries":2}}`,
		`{"recovery":{"action":"again"}}`, `{"recovery":{"action":"retry","retries":-1}}`, `{"recovery":{"action":"skip","times":1}}`,
	}, samples...)
	for _, key := range []string{"decision", "reason", "value", "patch", "context", "suppressOutput", "recovery", "unknown"} {
		for _, sample := range samples {
			texts = append(texts, fmt.Sprintf(`{%q:%s}`, key, sample))
		}
	}
	for _, text := range texts {
		verdict, err := schema.ParseVerdict([]byte(text))
		err = errors.Join(err, permissive.Permits(verdict))
		assert.Equal(t, err == nil, validate(text) == nil, "%s: the router says %v", text, err)
	}
}

func TestOutcomeSchemaAgreesWithClients(t *testing.T) {
	validate := validator(t, jsonschema.Outcome())
	full := schema.Outcome{
		Decision: schema.Ask, Reason: "why", Hook: "h", Code: schema.CodeHookFailed, Value: `{"a":1}`, Context: []string{"c"}, SuppressOutput: true,
		Recovery: &schema.Recovery{Action: schema.Retry, Retries: 2}, Approval: &schema.Approval{ID: "a", Expires: time.Now()},
	}
	good := schema.JSON(full.Encode("e-1"))
	require.NoError(t, validate(string(good)))
	for _, text := range []schema.JSON{
		good.With("data", `{"decision":"allow","later":1}`), good.With("data", `{}`), good.With("data", ""), good.With("data", `{"decision":"maybe"}`),
		good.With("data", `{"decision":"allow","context":"c"}`), good.With("type", `"hookweir.run.start.v1"`),
	} {
		_, err := schema.ParseOutcome([]byte(text), "e-1")
		assert.Equal(t, err == nil, validate(string(text)) == nil, "%s: a client says %v", text, err)
	}
}

func TestRecordSchemaAcceptsEveryRecordAndNoBareEvent(t *testing.T) {
	validate := validator(t, jsonschema.Record())
	for _, spec := range schema.Catalog() {
		e := schema.NewNotice(spec.Payload)
		e.Name = schema.Name(strings.Replace(string(e.Name), "*", "lookup", 1))
		assert.Error(t, validate(string(e.Encode())), e.Name)

		record := schema.NewRecord(e, schema.Ruling{
			Outcome: schema.Outcome{Decision: schema.Deny}, Steps: []schema.Step{{Hook: "h", Start: time.Now()}},
		}, time.Now())
		record.Sequence = 7
		good := schema.JSON(record.Encode())
		assert.NoError(t, validate(string(good)), e.Name)
		assert.Error(t, validate(string(good.With("decision", ""))), e.Name)
		assert.Error(t, validate(string(good.With("data", e.Data))), e.Name)
	}
}
