// Package mask replaces credentials and personal data in text and JSON.
//
// A built-in detector covers the secret alone, never the shell syntax around
// it, so that a command cannot be hidden from a record by dressing it as a
// secret.
package mask

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hookweir/hookweir/schema/regex"
)

// Marker stands in the place of whatever was masked.
const Marker = "[REDACTED]"

// Detector names one kind of thing to mask.
type Detector string

// The built-in detectors.
const (
	Secrets Detector = "secrets" // tokens, private keys and passwords
	Card    Detector = "card"    // payment card numbers
	IBAN    Detector = "iban"    // international bank account numbers
	Email   Detector = "email"   // e-mail addresses
)

// Detectors lists every built-in detector.
var Detectors = []Detector{Secrets, Card, IBAN, Email}

// Spec says what to mask.
type Spec struct {
	Detect   []Detector
	Patterns []string // RE2; the whole match is masked
}

// Masker masks what its specs name. It is safe for concurrent use, and a nil
// Masker masks nothing.
type Masker struct {
	secrets, cards, ibans, emails bool
	patterns                      []*regex.Pattern
	numbers                       bool
}

// New returns a masker for the union of the specs.
func New(specs ...Spec) (*Masker, error) {
	m := new(Masker)
	for _, spec := range specs {
		for _, detector := range spec.Detect {
			switch detector {
			case Secrets:
				m.secrets = true
			case Card:
				m.cards = true
			case IBAN:
				m.ibans = true
			case Email:
				m.emails = true
			default:
				return nil, fmt.Errorf("detector %q is not one of %v", detector, Detectors)
			}
		}
		for _, pattern := range spec.Patterns {
			if slices.ContainsFunc(m.patterns, func(held *regex.Pattern) bool { return held.String() == pattern }) {
				continue
			}
			compiled, err := regex.Compile(pattern)
			if err != nil {
				return nil, fmt.Errorf("pattern %q: %w", pattern, err)
			}
			m.patterns = append(m.patterns, compiled)
		}
	}
	return m, nil
}

// Text returns the text with each find replaced by [Marker].
func (m *Masker) Text(text string) string {
	if m == nil {
		return text
	}
	s := scanners.Get().(*scanner)
	defer s.release()
	masked, _ := m.mask(s, text)
	return masked
}

// maxPasses bounds the search for finds that a neighbour's marker uncovers,
// which keeps masking linear.
const maxPasses = 6

func (m *Masker) mask(s *scanner, text string) (masked string, changed bool) {
	for range maxPasses {
		s.text, s.found = text, s.found[:0]
		m.find(s)
		if len(s.found) == 0 {
			break
		}
		next := s.replaced()
		if next == text {
			break
		}
		text, changed = next, true
	}
	return text, changed
}

func (m *Masker) find(s *scanner) {
	if m.secrets {
		s.findSecrets()
	}
	if m.cards {
		s.findCards()
	}
	if m.ibans {
		s.findIBANs()
	}
	if m.emails {
		s.findEmails("@")
		s.findEmails("%40")
	}
	for _, pattern := range m.patterns {
		for start, end := range pattern.Matches(s.text) {
			s.add(start, end)
		}
	}
}

// scanner holds one text and what was found in it.
type scanner struct {
	text     string
	found    []span
	isData   answer // see [scanner.data]
	unquoted []byte // scratch space for JSON strings with escapes
}

type span struct{ start, end int }

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func (s *scanner) release() {
	s.text = ""
	scanners.Put(s)
}

func (s *scanner) add(start, end int) {
	if start < end {
		s.found = append(s.found, span{start, end})
	}
}

// replaced returns the text with one marker for each group of finds that
// overlap. A find inside an earlier marker changes nothing.
func (s *scanner) replaced() string {
	slices.SortFunc(s.found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	out.Grow(len(s.text) + len(Marker))
	done := 0
	for _, find := range s.found {
		first, last := s.markerAround(find.start), s.markerAround(find.end-1)
		if first.start <= find.start && find.end <= first.end {
			continue
		}
		if start := min(find.start, first.start); start >= done {
			out.WriteString(s.text[done:start])
			out.WriteString(Marker)
		}
		done = max(done, find.end, last.end)
	}
	out.WriteString(s.text[done:])
	return out.String()
}

// markerStem begins both [Marker] and its numbered form in keys, [REDACTED-2].
const markerStem = "[REDACTED"

// markerAround returns the marker that holds the byte at i, or an empty span.
func (s *scanner) markerAround(i int) span {
	const longest = len(markerStem + "-9999999]")
	from := max(0, i+1-longest)
	start := from + strings.LastIndexByte(s.text[from:i+1], '[')
	if start >= from && strings.HasPrefix(s.text[start:], markerStem) {
		near, end := s.text[:min(len(s.text), start+longest)], start+len(markerStem)
		if at(near, end) == '-' {
			end = skip(near, end+1, digit)
		}
		if at(near, end) == ']' && i <= end {
			return span{start, end + 1}
		}
	}
	return span{i, i}
}
