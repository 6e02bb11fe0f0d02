package node

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	js "github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookweir/hookweir/router/httpapi"
	"github.com/hookweir/hookweir/router/verbs"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

var updateDocuments = flag.Bool("update", false, "rewrite the generated parts of the API documents")

const (
	generatedMark = "# The rest is generated: go test ./cmd/node -run APIDocuments -update\n"
	openAPIVerb   = `  /v1/%[1]s:
    post:
      operationId: %[1]s
      description: "Roles: %[2]s."
      requestBody: {content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/%[1]s.request"}}}}
      responses:
        "200": {description: The reply., content: {application/json: {schema: {$ref: "schemas/verbs.schema.json#/$defs/%[1]s.reply"}}}}
        default: {$ref: "#/components/responses/refusal"}
`
	asyncAPIVerb = `      %[1]s: {summary: "Roles: %[2]s.", payload: {$ref: "schemas/verbs.schema.json#/$defs/%[1]s.request"}}
`
)

func document(t *testing.T, name string) string {
	text, err := os.ReadFile("../../docs/" + name)
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// The validators of both formats need Node, and run in cmd/e2e.
func TestAPIDocumentsMatchTheRouter(t *testing.T) {
	n, err := Start(t.Context(), Scratch(t.TempDir()))
	require.NoError(t, err)
	defer n.Stop()
	all := n.verbs.Describe()

	generated := map[string]string{"schemas/verbs.schema.json": verbSchemas(t, all)}
	for name, format := range map[string]string{"openapi.yaml": openAPIVerb, "asyncapi.yaml": asyncAPIVerb} {
		written, _, _ := strings.Cut(document(t, name), generatedMark)
		generated[name] = written + generatedMark
		for _, verb := range all {
			roles := slices.DeleteFunc(slices.Clone(api.Roles), func(role api.Role) bool { return !(api.Caller{Role: role}).Has(verb.Roles...) })
			generated[name] += fmt.Sprintf(format, verb.Name, strings.ReplaceAll(strings.Trim(fmt.Sprint(roles), "[]"), " ", ", "))
		}
	}
	for name, want := range generated {
		if *updateDocuments {
			require.NoError(t, os.WriteFile("../../docs/"+name, []byte(want), 0o644))
		}
		assert.True(t, want == document(t, name), "docs/%s is stale: go test ./cmd/node -run APIDocuments -update", name)
	}

	var openAPI struct {
		Paths map[string]map[string]yaml.Node
	}
	require.NoError(t, yaml.Unmarshal([]byte(document(t, "openapi.yaml")), &openAPI))
	var described, served []string
	for path, item := range openAPI.Paths {
		delete(item, "parameters")
		for method := range item {
			described = append(described, strings.ToUpper(method)+" "+path)
		}
	}
	for pattern := range httpapi.New(nil, nil, nil).Routes() {
		for _, verb := range all {
			served = append(served, strings.Replace(pattern, "{verb}", verb.Name, 1))
		}
	}
	assert.ElementsMatch(t, slices.Compact(served), described)

	var asyncAPI struct {
		Channels map[string]struct{ Address string }
	}
	require.NoError(t, yaml.Unmarshal([]byte(document(t, "asyncapi.yaml")), &asyncAPI))
	assert.ElementsMatch(t, []struct{ Address string }{
		{schema.AgentSubject("{key}", "{agent}", "{event}")}, {schema.APISubject("{key}", "{verb}")}, {schema.ServiceSubject("{name}")},
		{schema.FeedSubject("{agent}", "{event}")}, {schema.InboxPrefix + "{key}.{token}"},
	}, slices.Collect(maps.Values(asyncAPI.Channels)))

	for _, code := range schema.Codes {
		assert.Contains(t, document(t, "wire.md"), "`"+string(code)+"`")
	}
}

func verbSchemas(t *testing.T, all []verbs.Description) string {
	types := map[string]reflect.Type{"refusal": reflect.TypeFor[api.Error]()}
	for _, verb := range all {
		types[verb.Name+".request"], types[verb.Name+".reply"] = verb.Request, verb.Reply
	}
	options := &js.ForOptions{TypeSchemas: map[reflect.Type]*js.Schema{
		reflect.TypeFor[schema.JSON]():     {Description: "Any JSON value"},
		reflect.TypeFor[tlog.Hash]():       {Type: "string", ContentEncoding: "base64"},
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
		reflect.TypeFor[schema.Decision](): oneOf(schema.Decisions),
		reflect.TypeFor[api.Role]():        oneOf(api.Roles),
		reflect.TypeFor[api.Need]():        oneOf(api.Needs),
	}}
	root := &js.Schema{Schema: "https://json-schema.org/draft/2020-12/schema", Title: "The request and the reply of each hookweir verb", Defs: map[string]*js.Schema{}}
	for name, goType := range types {
		shape, err := js.ForType(goType, options)
		require.NoError(t, err, name)
		root.Defs[name] = opened(shape)
	}
	text, err := json.Marshal(root, jsontext.WithIndent("  "))
	require.NoError(t, err)
	return string(text) + "\n"
}

func oneOf[T ~string](values []T) *js.Schema {
	shape := &js.Schema{Type: "string"}
	for _, value := range values {
		shape.Enum = append(shape.Enum, string(value))
	}
	return shape
}

// opened allows unknown keys, which a router ignores and a later one may send.
func opened(shape *js.Schema) *js.Schema {
	if shape == nil {
		return nil
	}
	if extra := opened(shape.AdditionalProperties); extra != nil && extra.Not != nil {
		shape.AdditionalProperties = nil
	}
	for _, property := range shape.Properties {
		opened(property)
	}
	opened(shape.Items)
	return shape
}
