package config

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/mask"
)

var ruleForm = section[schema.Verdict]{
	keyOf("decision", "Default: allow, which is no objection.", oneOf("decision", schema.Decisions...), func(r *schema.Verdict, v schema.Decision) { r.Decision = v }),
	keyOf("reason", "Text for the model or the user.", anyText, func(r *schema.Verdict, v string) { r.Reason = v }),
	keyOf("value", "The new target, whole.", anyJSON, func(r *schema.Verdict, v schema.JSON) { r.Value = v }),
	keyOf("patch", "An RFC 7386 merge patch on the target.", anyJSON, func(r *schema.Verdict, v schema.JSON) { r.Patch = v }),
	keyOf("context", "Texts for the model.", listOf(text), func(r *schema.Verdict, v []string) { r.Context = v }),
	keyOf("suppressOutput", "Hide this output from the user.", boolean, func(r *schema.Verdict, v bool) { r.SuppressOutput = v }),
	keyOf("recovery", "What to do about an error.", recoveryForm, func(r *schema.Verdict, v *schema.Recovery) {
		if v.Action != "" { // else it has been reported
			r.Recovery = v
		}
	}),
}.form(schema.Verdict{}, func(_ *schema.Verdict, v value, has given) {
	if has.any("reason") && !has.any("decision") {
		v.warnf("has a reason but no decision, so it allows")
	}
})

var recoveryForm = section[schema.Recovery]{
	keyOf("action", "How the agent goes on.", oneOf("action", schema.RecoveryActions...), func(r *schema.Recovery, v schema.RecoveryAction) { r.Action = v }).as(required),
	keyOf("retries", "How often to retry, at most 10. Default: 1.", count, func(r *schema.Recovery, v int) { r.Retries = v }),
}.form(schema.Recovery{}, func(r *schema.Recovery, _ value, has given) {
	if r.Action == schema.Retry && has.any("retries") && has["retries"].Value == "0" {
		has["retries"].errorf("must be at least 1; not to retry, use skip or abort")
	}
})

var pattern = checked("a regular expression", &jsonschema.Schema{Types: text.shape.Types, MinLength: new(1)}, func(s string) (string, error) {
	if s == "" {
		return "", errors.New("is empty")
	}
	_, err := mask.New(mask.Spec{Patterns: []string{s}})
	return s, err
})

var redactForm = section[mask.Spec]{
	keyOf("detect", "Built-in detectors.", detectors, func(s *mask.Spec, v []mask.Detector) { s.Detect = v }),
	keyOf("patterns", "Regular expressions, in RE2 syntax.", listOf(pattern), func(s *mask.Spec, v []string) { s.Patterns = v }),
}.form(mask.Spec{}, func(_ *mask.Spec, v value, _ given) {
	for _, m := range v.members() {
		if len(m.items()) > 0 {
			return
		}
	}
	v.errorf("masks nothing; give detect, patterns or both")
})

// Neither message repeats the value, which may hold a secret.
var (
	webhookURL = checked("a URL", &jsonschema.Schema{Type: "string", Pattern: `^https?://[^/\s]`}, func(s string) (string, error) {
		if u, err := url.Parse(s); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
			return "", errors.New("must be a URL that begins with https:// or http:// and a host")
		}
		if strings.Contains(s, "${") {
			return "", errors.New("variables are not expanded in a URL")
		}
		return s, nil
	})

	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	variable     = checked("a name", &jsonschema.Schema{Type: "string", Pattern: variableName.String()}, func(s string) (string, error) {
		if !variableName.MatchString(s) || strings.HasPrefix(s, "whsec_") {
			return "", errors.New("must be the name of an environment variable, such as HOOK_SECRET: not its value, and without $")
		}
		return s, nil
	})
)

var httpForm = section[HTTP]{
	keyOf("url", "Where to post the CloudEvent.", webhookURL, func(h *HTTP, v string) { h.URL = v }).as(required),
	keyOf("secretEnv", "The router's environment variable that holds the signing secret.", variable, func(h *HTTP, v string) { h.SecretEnv = v }),
}.form(HTTP{}, nil)

var commandForm = section[Command]{
	keyOf("run", "The program and its arguments. No shell is involved.", someOf(anyText, "name a program"), func(c *Command, v []string) { c.Run = v }).as(required),
	keyOf("dialect", "claude runs a Claude Code hook script. Default: CloudEvent in, verdict out.", oneOf("dialect", "claude"), func(c *Command, v string) { c.Dialect = v }),
}.form(Command{}, func(c *Command, v value, has given) {
	c.Dir = v.dir()
	switch run := has["run"]; {
	case len(c.Run) == 0:
	case c.Run[0] == "":
		run.errorf("the program's name is empty")
	case run.Kind == yaml.ScalarNode && strings.ContainsAny(c.Run[0], " \t\n"):
		run.errorf("is not given to a shell; write a list, such as [python3, guard.py] or [sh, -c, 'the script']")
	case filepath.Base(c.Run[0]) != c.Run[0]: // a bare name is looked up in PATH
		c.Run[0] = v.resolve(c.Run[0])
	}
})

var fileForm = section[File]{
	keyOf("path", "The file, relative to the config.", text, func(f *File, v string) { f.Path = v }).as(required),
}.form(File{}, func(f *File, v value, _ given) { f.Path = v.resolve(f.Path) })

// resolve returns what a path in the config means.
func (r *reader) resolve(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) || r.file == "" {
		return path
	}
	return filepath.Join(r.dir(), path)
}
