//go:build deploy

package deploy

import (
	"maps"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

type rule struct{ Alert, Expr string }

func alerts(t *testing.T) []rule {
	t.Helper()
	var file struct{ Groups []struct{ Rules []rule } }
	require.NoError(t, yaml.Unmarshal([]byte(read(t, root+"/deploy/prometheus/alerts.yml")), &file))
	require.Len(t, file.Groups, 1)
	return file.Groups[0].Rules
}

type prometheus struct{ t *testing.T }

const prometheusAddress = "127.0.0.1:9090"

func startPrometheus(t *testing.T, dir string) prometheus {
	t.Helper()
	start(t, "prometheus", exec.Command("prometheus", "--config.file="+dir+"/prometheus/prometheus.yml", "--storage.tsdb.path="+dir+"/samples", "--web.listen-address="+prometheusAddress))
	return prometheus{t}
}

// query returns the labels of each series in the result.
func (prometheus) query(t require.TestingT, expr string) []gjson.Result {
	result, err := try(exec.Command("promtool", "query", "instant", "--format=json", "http://"+prometheusAddress, expr))
	require.NoError(t, err, expr)
	return gjson.Get(result, "#.metric").Array()
}

var (
	metricName = regexp.MustCompile(`\b(?:hookweir|process|go)_\w+`)
	// Labels are matched, grouped by, or shown in a legend.
	labelNames = regexp.MustCompile(`(\w+)(?:=|!=|=~)"|(?:by|on) \(([^)]+)\)|\{\{(\w+)\}\}`)
)

// assertExportsAllThatIsQueried holds the alerts and the dashboard against what real routers export.
func (p prometheus) assertExportsAllThatIsQueried() {
	t := p.t
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Len(c, p.query(c, `hookweir_ready == 1 and on (instance) hookweir_observer_lag_records`), 2)
		assert.NotEmpty(c, p.query(c, `hookweir_outcomes_total{code="invalid_event"}`))
	}, patience, time.Second)

	dashboard := read(t, root+"/deploy/grafana/hookweir.json")
	require.True(t, gjson.Valid(dashboard))
	queries := []string{"hookweir_build_info"} // the dashboard's list of jobs
	for _, target := range gjson.Get(dashboard, "panels.#.targets|@flatten").Array() {
		expr := strings.NewReplacer("$job", "hookweir", "$__rate_interval", "1m").Replace(target.Get("expr").Str)
		queries = append(queries, expr+" # "+target.Get("legendFormat").Str)
	}
	require.Greater(t, len(queries), 1)
	for _, rule := range alerts(t) {
		queries = append(queries, rule.Expr)
	}
	for _, expr := range queries {
		p.query(t, expr)
		labels := map[string]gjson.Result{}
		for _, name := range metricName.FindAllString(expr, -1) {
			if series := p.query(t, name); assert.NotEmpty(t, series, "%s is not exported", name) {
				for _, one := range series {
					maps.Copy(labels, one.Map())
				}
			}
		}
		for _, match := range labelNames.FindAllStringSubmatch(expr, -1) {
			for name := range strings.SplitSeq(match[1]+match[2]+match[3], ", ") {
				assert.Contains(t, labels, name, expr)
			}
		}
	}
}
