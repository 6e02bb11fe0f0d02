package mask

import (
	"bytes"
	"encoding/base64"
	"strings"
)

// tokenFormat is a credential that its issuer marks with a prefix.
type tokenFormat struct {
	prefixes string
	body     class
	shortest int // of the body
	traits   trait
}

type trait uint8

const (
	vague    trait = 1 << iota // names begin like this too, so the body must look random
	exact                      // the body is never longer than the shortest
	inPublic                   // the prefix is an address, and stays
)

var tokenFormats = []tokenFormat{
	{"AKIA ASIA ABIA ACCA", upper | digit, 16, exact},                     // AWS
	{"ghp_ gho_ ghu_ ghs_ ghr_", alnum, 20, 0},                            // GitHub
	{"github_pat_", base64URL, 30, 0},                                     // GitHub
	{"glpat- gldt- glrt- glptt- glcbt- gloas-", base64URL | dot, 20, 0},   // GitLab
	{"sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-", base64URL, 20, 0},   // Anthropic, OpenAI, OpenRouter
	{"sk-", base64URL, 20, vague},                                         // OpenAI and its imitators
	{"gsk_ xai- pplx- hf_ r8_", alnum, 30, 0},                             // Groq, xAI, Perplexity, Hugging Face, Replicate
	{"lsv2_ pcsk_ nvapi- tvly-", base64URL, 30, vague},                    // LangSmith, Pinecone, NVIDIA, Tavily
	{"AIza", base64URL, 30, 0},                                            // Google
	{"ya29. GOCSPX-", base64URL | dot, 20, 0},                             // Google OAuth
	{"xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xapp-", base64URL, 20, 0}, // Slack
	{"sk_live_ sk_test_ rk_live_ rk_test_", alnum, 16, 0},                 // Stripe
	{"whsec_", base64Std, 24, 0},                                          // Standard Webhooks, Stripe
	{"npm_", alnum, 36, 0},                                                // npm
	{"pypi-AgE", base64URL, 40, 0},                                        // PyPI
	{"rubygems_ dckr_pat_", base64URL, 27, vague},                         // RubyGems, Docker
	{"SG.", base64URL | dot, 60, vague},                                   // SendGrid
	{"shpat_ shpss_ shpca_ shppa_", alnum, 32, 0},                         // Shopify
	{"sq0atp- sq0csp-", base64URL, 22, 0},                                 // Square
	{"dop_v1_ doo_v1_ dor_v1_", alnum, 64, 0},                             // DigitalOcean
	{"hvs. hvb.", base64URL, 24, vague},                                   // Vault
	{"dapi", lower | digit, 32, vague | exact},                            // Databricks
	{"glsa_ glc_ sntrys_ sntryu_", base64URL | base64Std, 32, vague},      // Grafana, Sentry
	{"lin_api_ ntn_ sbp_ sb_secret_ PMAK- tskey-", base64URL, 30, vague},  // Linear, Notion, Supabase, Postman, Tailscale
	{"ATATT3", base64URL | padding, 60, 0},                                // Atlassian
	{"AGE-SECRET-KEY-1", upper | digit, 58, 0},                            // age
	{"SUA SAA SOA", upper | digit, 55, vague | exact},                     // NATS seeds
	{"hooks.slack.com/services/", alnum | slash, 24, inPublic},            // Slack webhooks
	{"discord.com/api/webhooks/", base64URL | slash, 40, inPublic},        // Discord webhooks
	{"api.telegram.org/bot", base64URL | symbol, 40, inPublic | vague},    // Telegram bots
}

func (f *tokenFormat) read(s *scanner, start, body int) int {
	if !startsWord(s.text, start) {
		return body
	}
	looked := s.wordEnd(body, f.body)
	end := body + len(strings.TrimRight(s.text[body:looked], "."))
	switch {
	case end-body < f.shortest:
	case f.traits&exact != 0 && (end-body > f.shortest || is(at(s.text, end), alnum)):
	case f.traits&vague != 0 && !looksRandom(s.text[body:end]):
	case f.traits&inPublic != 0:
		s.add(body, end)
	default:
		s.add(start, end)
	}
	return looked
}

// jwt reads a signed or encrypted JSON Web Token.
func (s *scanner) jwt(start, body int) int {
	if !startsWord(s.text, start) {
		return body
	}
	end := skip(s.text, body, base64URL|dot)
	if token := strings.TrimRight(s.text[start:end], "."); len(token) >= 30 && strings.Count(s.text[start:end], ".") >= 2 {
		s.add(start, start+len(token))
	}
	return end
}

// bearer reads a bearer token that comes without its header's name.
func (s *scanner) bearer(_, start int) int {
	end := skip(s.text, start, base64URL|base64Std|dot)
	if token := strings.TrimRight(s.text[start:end], "."); len(token) >= 12 && looksRandom(token) && !isPath(token) {
		s.add(start, start+len(token))
	}
	return end
}

// basic reads an encoded user:password that comes without its header's name.
func (s *scanner) basic(_, start int) int {
	end := skip(s.text, start, base64Std)
	if encoded := s.text[start:end]; len(encoded) >= 12 && looksRandom(encoded) {
		if pair, err := base64.StdEncoding.DecodeString(encoded); err == nil && bytes.IndexByte(pair, ':') > 0 {
			s.add(start, end)
		}
	}
	return end
}

// keyBlock reads the body of a PEM, OpenSSH or PGP private key, even one that
// is cut short or has line numbers or quotes around its lines. Only runs of
// base64 are masked: anything else between the markers stays.
func (s *scanner) keyBlock(start, i int) int {
	const (
		fullLine  = 40
		headers   = 200 // the most bytes before the first line
		decorated = 40  // and between two lines
	)
	text := s.text
	if !strings.Contains(text[max(0, start-32):start], "BEGIN ") {
		return i
	}
	i = skip(text, skip(text, i, upper|blank), joiner)
	body, limit := span{i, i}, i+headers
	for i < min(limit, len(text)) && !strings.HasPrefix(text[i:], "----") {
		if !is(text[i], base64Std) || text[i-1] == '\\' && text[i] != '/' {
			i++
			continue
		}
		line := span{i, skip(text, i, base64Std)}
		i = line.end
		run := text[line.start:line.end]
		full := len(run) >= fullLine && kindsIn(run)&upper != 0 && strings.Count(run, "/") < len(run)/4 && !isPath(run)
		last := body.start < body.end && len(run) >= 4 && !isPath(run) && (kindsIn(run)&upper != 0 || run[len(run)-1] == '=')
		if !full && !last {
			continue
		}
		if body.start == body.end || !onlyLineBreaks(text[body.end:line.start]) {
			s.add(body.start, body.end)
			body.start = line.start
		}
		body.end, limit = line.end, line.end+decorated
		if !full {
			break
		}
	}
	s.add(body.start, body.end)
	return i
}

func onlyLineBreaks(gap string) bool { return strings.Trim(gap, " \t\r\n\\nr") == "" }
