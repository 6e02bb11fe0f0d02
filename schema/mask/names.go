package mask

import (
	"slices"
	"strings"
)

// credential is what a name says of its value. The more it says, the less the
// value itself must look like a secret.
type credential uint8

const (
	nothing       credential = iota
	possible                 // auth, STRIPE_KEY: a secret if it looks random
	token                    // a secret unless it is a plain word, as in a parser
	apiKey                   // api_key, client_secret
	password                 // a secret however short and plain
	authorization            // a scheme, then a secret
)

const shortestPassword = 4

// nameStems holds a part of every ending that [credentialNamed] knows.
var nameStems = []string{"pass", "pwd", "secret", "token", "key", "auth", "credential", "cookie", "signature", "sig="}

// credentialNamed goes by a name's ending, so that DB_PASSWORD and dbPassword
// count, and password_file and max_tokens do not.
func credentialNamed(name string) credential {
	ends := func(suffix string) bool { return hasSuffixFold(name, suffix) }
	follows := func(suffix string, words ...string) bool {
		head := strings.TrimRight(name[:len(name)-len(suffix)], "_-.")
		return slices.ContainsFunc(words, func(word string) bool { return hasSuffixFold(head, word) })
	}
	// The last two letters turn nearly every name away at once.
	switch string([]byte{at(name, len(name)-2) | 0x20, at(name, len(name)-1) | 0x20}) {
	case "rd", "wd", "se":
		if ends("password") || ends("passwd") || ends("passphrase") || ends("pwd") && name != "PWD" && name != "OLDPWD" {
			return password
		} else if ends("secret_key_base") {
			return apiKey
		}
	case "ss":
		if ends("_pass") || name == "SSHPASS" || ends("requirepass") || ends("storepass") {
			return password
		} else if name == "pass" {
			return token
		}
	case "et":
		if ends("secret") {
			return apiKey
		}
	case "en":
		if name == "token" || name == "Token" {
			return token
		} else if ends("token") && !follows("token", "page", "next", "continuation", "pagination", "sync", "progress", "cancellation", "idempotency") {
			if name == "TOKEN" || follows("token", "api", "access", "auth", "refresh", "session", "bearer", "bot", "private") || strings.HasSuffix(name, "_TOKEN") {
				return apiKey
			}
			return token
		}
	case "ey":
		if ends("key") && follows("key", "api", "secret", "access", "private", "signing", "encryption", "master", "account", "license", "subscription", "auth") {
			return apiKey
		} else if strings.HasSuffix(name, "_KEY") && !follows("key", "public", "pub", "cache", "idempotency", "gpg") {
			return possible
		}
	case "on":
		if ends("authorization") {
			return authorization
		}
	case "th", "ie", "al", "ls", "ys", "ta", "re", "ig":
		if ends("auth") || ends("cookie") || ends("credential") || ends("credentials") || ends("keys") && follows("keys", "api") ||
			ends("key-data") || ends("amz-signature") || name == "sig" {
			return possible
		}
	}
	return nothing
}

// fits reports whether a literal value under such a name is a secret.
func (c credential) fits(value string) bool {
	if c == nothing || len(value) < shortestPassword || isPlaceholder(value) || isPath(value) {
		return false
	}
	switch c {
	case password:
		return true
	case apiKey, authorization:
		return len(value) >= 6
	case token:
		return len(value) >= 6 && kindsIn(value)&digit != 0 && kindsIn(value)&letter != 0 || len(value) >= 16 && only(value, base64URL) && (looksRandom(value) || only(value, lower|digit))
	default:
		return len(value) >= 16 && looksRandom(value)
	}
}

// inMember reports whether the string that is a JSON member's whole value is
// a secret, and from which byte on. Here alone a secret may hold spaces and
// shell operators, since no shell reads it.
func (c credential) inMember(value string) (from int, ok bool) {
	if c == nothing {
		return 0, false
	}
	if c == authorization {
		from = afterScheme(value, 0)
	}
	value = strings.TrimRight(value[from:], "\r\n")
	if strings.Contains(value, "$(") || strings.Contains(value, "${") || strings.Contains(value, "$IFS") || strings.Count(value, "`") > 1 {
		return 0, false
	}
	if kindsIn(value)&(blank|newline) != 0 {
		if c == possible { // cookies
			return from, strings.Count(value, " ") == strings.Count(value, "; ") && strings.Contains(value, "=") && c.fits(value)
		}
		isPhrase := (c == password || c == apiKey) && kindsIn(value)&(operator|newline|slash) == 0 && !strings.Contains(value, " -")
		return from, isPhrase && !isPlaceholder(value)
	}
	return from, c.fits(value)
}

// afterScheme passes over the scheme of an Authorization header, if it has one.
func afterScheme(text string, i int) int {
	for _, scheme := range [...]string{"bearer ", "basic ", "token ", "bot ", "apikey ", "api-key ", "key ", "negotiate ", "ntlm ", "ssws "} {
		if hasPrefixFold(text[i:], scheme) {
			return skip(text, i+len(scheme), blank)
		}
	}
	return i
}

// isPlaceholder reports whether a value only stands for a secret, or for none.
func isPlaceholder(value string) bool {
	if strings.Trim(value, "*xX.-") == "" || strings.HasPrefix(value, markerStem) && value[len(value)-1] == ']' {
		return true
	}
	switch first, last := value[0], value[len(value)-1]; {
	case first == '$' && (only(value[1:], upper|digit|joiner) || only(value[1:], letter|joiner|dot) || hasPrefixFold(value, "$env:")),
		first == '%' && (last == '%' || len(value) <= 3),
		first == '<' && last == '>', first == '{' && last == '}':
		return true
	}
	return len(value) <= 9 && slices.ContainsFunc(nonValues, func(word string) bool { return strings.EqualFold(word, value) })
}

var nonValues = []string{
	"true", "false", "null", "none", "undefined", "required", "optional", "string", "boolean", "bytes", "text",
	"redacted", "hidden", "enabled", "disabled", "include", "bearer", "basic", "read", "write",
}

// isPath reports whether a value says where a secret is, or names a program.
func isPath(value string) bool {
	if strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../") || strings.HasPrefix(value, "~/") ||
		strings.HasPrefix(value, "https://") || strings.HasPrefix(value, "http://") {
		return true
	}
	return at(value, 0) == '/' && (!only(value, base64Std) || !looksRandom(value))
}
