package mask_test

import (
	"encoding/base64"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/mask"
)

var (
	surveyDir  = flag.String("survey", "", "a directory whose text files TestSurvey masks")
	surveyShow = flag.String("show", "", "a detector whose changed lines TestSurvey prints")
)

// TestSurvey counts the lines that each detector changes in a directory. Where
// there are no secrets, each is a false alarm.
func TestSurvey(t *testing.T) {
	if *surveyDir == "" {
		t.Skip("needs -survey DIR")
	}
	size, lines, changed := 0, 0, map[mask.Detector]int{}
	require.NoError(t, filepath.WalkDir(*surveyDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil || !utf8.Valid(content) || slices.Contains(content, 0) {
			return err
		}
		text := string(content)
		size, lines = size+len(text), lines+strings.Count(text, "\n")
		for _, detector := range mask.Detectors {
			masked := masker(mask.Spec{Detect: []mask.Detector{detector}}).Text(text)
			if masked == text {
				continue
			}
			for line := range strings.Lines(masked) {
				if at := strings.Index(line, mask.Marker); at >= 0 && !strings.Contains(text, line) {
					changed[detector]++
					if string(detector) == *surveyShow {
						fmt.Printf("%s: %.100s\n", path, strings.TrimSpace(line[max(0, at-50):]))
					}
				}
			}
		}
		return nil
	}))
	require.Positive(t, lines, "no text files")
	t.Logf("%.1f MB, %d lines; changed: %v", float64(size)/1e6, lines, changed)
}

// TestMisses puts generated secrets in varied surroundings, as text and inside
// JSON. A miss leaves six of a secret's characters in a row.
func TestMisses(t *testing.T) {
	const (
		small   = "abcdefghijklmnopqrstuvwxyz"
		capital = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
		digits  = "0123456789"
		mixed   = small + capital + digits
		rounds  = 100
	)
	random := rand.New(rand.NewPCG(1, 2))
	of := func(prefix, alphabet string, n int) func() string {
		return func() string {
			out := []byte(prefix)
			for range n {
				out = append(out, alphabet[random.IntN(len(alphabet))])
			}
			return string(out)
		}
	}
	anywhere := []string{"%s", "the key is %s.", "a\n%s\nb", `x("%s")`, "`%s`", "| %s |", `printf 'a\n%s'`, "run %s && ls", "«%s»", "[%s]"}
	quoted := []string{`PASSWORD='%s'`, `api_key = "%s"`, `{"client_secret": "%s"}`, `  password: "%s"`, `login --password '%s' -v`, `connect(passwd="%s")`}
	named := append([]string{
		"API_TOKEN=%s\n", "export DB_PASSWORD=%s && run", "db:\n  password: %s\n", "run --token %s -v", "run --secret=%s",
		"aws_secret_access_key = %s\n", `curl -H "Authorization: Bearer %s"`, "x-api-key: %s\r\n", "/v1?api_key=%s&a=1", "level=info token=%s ok=1",
	}, quoted...)
	inURL := append([]string{"nats://ann:%s@bus:4222", "DATABASE_URL=postgres://app:%s@db/app", "curl -u ann:%s https://example.com"}, named...)
	privateKey := func() string {
		var lines []string
		for line := range slices.Chunk([]byte(base64.StdEncoding.EncodeToString([]byte(of("", mixed+"\x00\x8f\xf3\xff", 100+random.IntN(1200))()))), 64) {
			lines = append(lines, string(line))
		}
		return strings.Join(lines, "\n")
	}
	groups := []struct {
		name     string
		make     []func() string
		places   []string
		mostLost float64
	}{
		{"provider tokens", []func() string{
			of("ghp"+"_", mixed, 36), of("github"+"_pat_", mixed+"_", 82), of("AK"+"IA", capital+"234567", 16), of("sk"+"-ant-api03-", mixed+"_-", 95),
			of("sk"+"-", mixed, 48), of("sk"+"-", digits+"abcdef", 32), of("AI"+"za", mixed+"_-", 35), of("xoxb"+"-1234567890-", mixed, 24), of("sk"+"_live_", mixed, 24),
			of("glpat"+"-", mixed+"_-", 20), of("hf"+"_", small+capital, 34), of("npm"+"_", mixed, 36), of("ey"+"JhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.", mixed+"_-", 43),
		}, anywhere, 0},
		{"private keys", []func() string{privateKey}, []string{beginKey + "\n%s\n" + endKey, "key: |\n" + beginKey + "\n%s"}, 0.01},
		{"random keys after a name", []func() string{of("", digits+"abcdef", 32), of("", mixed, 24), of("", mixed+"+/", 40)}, named, 0.001},
		{"passwords of letters and digits", []func() string{of("", mixed, 12), of("Summer", digits, 4)}, inURL, 0.01},
		{"passwords with punctuation, in quotes", []func() string{of("", mixed+"!@#$%^&*()", 16)}, quoted, 0.02},
		{"random keys with no name or prefix", []func() string{of("", mixed, 32)}, anywhere, 1},
	}
	for _, group := range groups {
		total, missed := 0, map[string]int{}
		for range rounds {
			for _, generate := range group.make {
				for _, place := range group.places {
					secret := generate()
					text := fmt.Sprintf(place, secret)
					if total++; leaks(secrets.Text(text), secret) || leaks(secrets.JSON(schema.Text(text)).Text(), secret) {
						missed[place]++
					}
				}
			}
		}
		lost := 0
		for n := range maps.Values(missed) {
			lost += n
		}
		t.Logf("%s: %d missed of %d", group.name, lost, total)
		assert.LessOrEqual(t, float64(lost)/float64(total), group.mostLost, "%s: %v", group.name, missed)
	}
}

func leaks(masked, secret string) bool {
	for i := 0; i+6 <= len(secret); i++ {
		if strings.Contains(masked, secret[i:i+6]) {
			return true
		}
	}
	return false
}
