package schema_test

import (
	"strings"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
)

const sample = `{"specversion":"1.0","id":"e-1","source":"/shop","type":"hookweir.tool.before.v1","sessionid":"s-7",
 "timeoutms":2000,"data":{"toolName":"refund","arguments":{"order":9007199254740993},"mine":[1]}}`

func TestBothModesCarryTheSameEvent(t *testing.T) {
	ce := event.New()
	ce.SetID(`100% "é" +`)
	ce.SetSource("/shop")
	ce.SetType(schema.EventToolBefore.Type())
	ce.SetExtension("timeoutms", 2000)
	ce.SetExtension("tenant", "a b\nc")
	require.NoError(t, ce.SetData(event.ApplicationJSON, []byte(`{"toolName":"x","arguments":{"n":9007199254740993}}`)))
	want := &schema.Event{
		ID: ce.ID(), Source: "/shop", Name: schema.EventToolBefore, Timeout: 2 * time.Second,
		Extensions: map[string]schema.JSON{"tenant": `"a b\nc"`}, Data: schema.JSON(ce.Data()),
	}

	for _, mode := range []schema.Mode{schema.StructuredMode, schema.BinaryMode} {
		msg, err := schema.Encode("subject", ce, mode)
		require.NoError(t, err)
		got, err := schema.ReadEvent(msg.Header, msg.Data)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, ce.ID(), schema.PeekID(msg.Header, msg.Data))

		back, err := schema.Decode(msg)
		require.NoError(t, err)
		assert.Equal(t, ce.ID(), back.ID())
		assert.Equal(t, ce.Data(), back.Data())
	}

	converted, err := want.CloudEvent()
	require.NoError(t, err)
	got, err := schema.FromCloudEvent(converted)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestBinaryModeIsStrict(t *testing.T) {
	header := func(key string, values ...string) nats.Header {
		return nats.Header{"CE-SpecVersion": {"1.0"}, "ce-id": {"1"}, "Ce-Source": {`"/a b"`}, "ce-type": {"hookweir.server.start.v1"}, key: values}
	}
	e, err := schema.ReadEvent(header("other", "x"), nil)
	require.NoError(t, err)
	assert.Equal(t, "/a b", e.Source)

	_, err = schema.ReadEvent(header("CE-ID", "2"), nil)
	assert.ErrorContains(t, err, `duplicate key "id"`)
	_, err = schema.ReadEvent(header("ce-sessionid", "%ff"), nil)
	assert.ErrorContains(t, err, "ce-sessionid")
	_, err = schema.ReadEvent(header("other", "x"), []byte(`{},"sessionid":"smuggled"`))
	assert.ErrorContains(t, err, "malformed JSON")
}

func TestInvalidEventsNameTheField(t *testing.T) {
	for _, c := range []struct{ from, to, cause string }{
		{`"1.0"`, `"0.3"`, "specversion"},
		{`"id":"e-1",`, ``, `"id" is missing`},
		{`"e-1"`, `"` + strings.Repeat("x", schema.MaxAttributeSize) + `"`, `"id" is longer`},
		{`before.v1`, `before.v2`, `"type"`},
		{`tool.before`, `tool.befor`, "unknown event"},
		{`tool.before`, `custom.*`, "unknown event"},
		{`tool.before`, `approval.resolved`, "only a router"},
		{`2000`, `0`, "timeoutms"},
		{`"sessionid"`, `"session_id"`, "session_id"},
		{`"s-7"`, `{}`, "sessionid"},
		{`"sessionid":"s-7"`, `"time":"noon"`, `"time"`},
		{`"toolName"`, `"toolname"`, "data.toolName is required"},
		{`"refund"`, `""`, "data.toolName is required"},
		{`"refund"`, `7`, "data.toolName must be of type string"},
		{`"mine":[1]`, `"iteration":1.5`, "data.iteration must be an integer"},
		{`"mine":[1]`, `"metadata":{"userId":7}`, `"userId"`},
		{`"mine":[1]`, `"reported":{"decision":"maybe"}`, "data.reported"},
	} {
		e, err := schema.ParseEvent([]byte(strings.Replace(sample, c.from, c.to, 1)))
		if err == nil {
			err = e.Validate()
		}
		require.ErrorContains(t, err, c.cause)
		assert.Equal(t, schema.CodeInvalidEvent, schema.FaultOf(err).Code)
	}
}

func TestEveryPayloadPassesItsOwnRow(t *testing.T) {
	for _, spec := range schema.Catalog() {
		e, err := schema.NewEvent("/test", spec.Payload)
		require.NoError(t, err)
		if spec.Notice {
			continue
		}
		if e.Name == schema.AnyCustom {
			e.Name = schema.CustomEvent("my.own")
		}
		for _, field := range spec.Fields {
			if field.Required {
				e.Data = e.Data.With(field.Name, `"x"`)
			}
		}
		assert.NoError(t, e.Validate(), spec.Name)
		_, hasTarget := spec.Field(spec.Target)
		assert.Equal(t, spec.Target != "", hasTarget, spec.Name)
	}
}

func TestAnOutcomeAnswersOneEvent(t *testing.T) {
	allow, deny := schema.Outcome{Decision: schema.Allow, Value: `""`}, schema.Outcome{Decision: schema.Deny}
	got, err := schema.ParseOutcome(allow.Encode("e-1"), "e-1")
	require.NoError(t, err)
	assert.Equal(t, allow, got)
	_, err = schema.ParseOutcome(deny.Encode(""), "e-1")
	require.NoError(t, err)

	for _, reply := range [][]byte{allow.Encode("e-2"), allow.Encode(""), schema.Outcome{}.Encode("e-1"), []byte(`{"stream":"X","seq":1}`), []byte(sample), nil} {
		_, err := schema.ParseOutcome(reply, "e-1")
		assert.Error(t, err, "%s", reply)
	}
	for _, required := range []string{"specversion", "id", "source", "type"} {
		_, err := schema.ParseOutcome([]byte(schema.JSON(allow.Encode("e-1")).With(required, "")), "e-1")
		assert.Error(t, err, required)
	}
}

// Whatever is accepted must survive encoding, and make a record that can be read and fed.
func FuzzReadEvent(f *testing.F) {
	f.Add("", "", []byte(sample))
	f.Add("", "", []byte(`{"specversion":"1.0","id":"\",\"data\":","source":"b","type":"hookweir.custom.x.v1","x":true,"time":"2027-01-02T03:04:05+01:00","data_base64":"e30="}`))
	f.Add("ce-specversion", "1.0", []byte(`{"prompt":"\ud800"}`))
	f.Fuzz(func(t *testing.T, key, value string, body []byte) {
		header := nats.Header{"ce-id": {"1"}, "ce-source": {"s"}, "ce-type": {"hookweir.prompt.submit.v1"}, key: {value}}
		schema.PeekID(nil, body)
		e, err := schema.ReadEvent(header, body)
		if err != nil {
			require.Equal(t, schema.CodeInvalidEvent, schema.FaultOf(err).Code)
			return
		}
		again, err := schema.ParseEvent(e.Encode())
		require.NoError(t, err)
		require.Equal(t, string(e.Encode()), string(again.Encode()))
		if e.Validate() != nil {
			return
		}

		e.Agent = "shop"
		line := schema.NewRecord(e, schema.Ruling{Outcome: schema.Outcome{Decision: schema.Deny}}, time.Now()).Encode()
		require.NotContains(t, string(line), "\n")
		agent, name, ok := schema.PeekRecord(line)
		require.True(t, ok && agent == "shop" && name == e.Name)
		record, err := schema.ParseRecord(schema.AppendNumbered(nil, line, 7))
		require.NoError(t, err)
		require.Equal(t, string(schema.AppendNumbered(nil, line, 7)), string(record.Encode()))
	})
}
