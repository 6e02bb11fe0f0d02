package node_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/cmd/node"
	"github.com/hookweir/hookweir/cmd/node/nodetest"
	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

func TestAQuotaCountsBadEventsAndSparesOtherKeys(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t, "hooks: []", func(o *node.Options) { o.QuotaMebibytes = 1 })
	key := r.IssueKey("flood", api.RoleAgent)
	bad := nodetest.Event(schema.EventToolBefore, schema.JSON(`{"pad":"`+strings.Repeat("x", 400<<10)+`"}`))
	conn := nodetest.Dial(t, key.URL)
	for _, want := range []schema.Code{schema.CodeInvalidEvent, schema.CodeInvalidEvent, schema.CodeOverloaded} {
		outcome, err := nodetest.Send(t.Context(), conn, "flood", bad)
		require.NoError(t, err)
		assert.Equal(t, want, outcome.Code)
	}

	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, r.HTTPURL+"/v1/agents/flood/events", strings.NewReader(string(bad.Encode())))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+key.Secret)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(body), "over its quota of 1 MiB a day")

	assert.Equal(t, schema.CodeInvalidEvent, r.Emit("shop", bad).Code)
}
