package mask

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookweir/hookweir/schema"
)

// WithNumbers returns a masker whose [Masker.JSON] also masks numbers, such as
// a card number sent without quotes. A masked number becomes a string, so this
// is not for values that must still decode into their types.
func (m *Masker) WithNumbers() *Masker {
	if m == nil {
		return nil
	}
	wider := *m
	wider.numbers = true
	return &wider
}

// JSON masks every string of a value, keys included, and keeps its shape.
// When nothing is found it returns the same value, without a copy.
func (m *Masker) JSON(value schema.JSON) schema.JSON {
	if m == nil {
		return value
	}
	w := walk{masker: m, scanner: scanners.Get().(*scanner), json: string(value)}
	defer w.scanner.release()
	for i := 0; i < len(w.json); {
		switch c := w.json[i]; {
		case c == '"':
			i = w.string(i)
		case m.numbers && (c == '-' || is(c, digit)):
			i = w.number(i)
		case c == '}':
			w.holds, w.named, w.naming = nothing, nothing, false
			fallthrough
		default:
			i++
		}
	}
	if w.out == nil {
		return value
	}
	return schema.JSON(append(w.out, w.json[w.copied:]...))
}

// walk is one pass over a JSON text. It needs no stack, however deep the value.
type walk struct {
	masker  *Masker
	scanner *scanner
	json    string
	out     []byte // the result up to json[copied], once something has changed
	copied  int

	holds  credential // what the latest key says of its value, or of its list's items
	naming bool       // the latest key is the first of a {"name": …, "value": …} pair
	named  credential // what that name says of the value
	flag   credential // what the latest string, such as "--password", says of the next

	renamed map[string]string // masked keys, by their original
	taken   map[string]bool
	clashes int
}

// string masks the string that opens at start, and returns its end.
func (w *walk) string(start int) int {
	end := schema.JSON(w.json).EndOfString(start)
	text := w.content(start, end)
	isKey := at(w.json, skip(w.json, end, blank|newline)) == ':'
	if w.masker.secrets && isKey {
		w.noteKey(text)
	} else if w.masker.secrets {
		if from, ok := w.noteValue(text); ok {
			w.put(start, end, text[:from]+Marker)
			return end
		}
	}
	if masked, changed := w.masker.mask(w.scanner, text); changed {
		if isKey {
			masked = w.distinct(text, masked)
		}
		w.put(start, end, masked)
	}
	return end
}

func (w *walk) noteKey(key string) {
	w.holds = credentialNamed(key)
	if strings.EqualFold(key, "value") {
		w.holds = w.named
	}
	w.naming, w.named = strings.EqualFold(key, "name") || strings.EqualFold(key, "key"), nothing
	w.flag = nothing
}

// noteValue reports whether what came before a string makes it a secret, and
// from which byte on.
func (w *walk) noteValue(text string) (from int, ok bool) {
	flag := w.flag
	w.flag = nothing
	switch {
	case w.naming:
		w.named = credentialNamed(text)
		return 0, false
	case strings.HasPrefix(text, "--") && only(text, base64URL):
		w.flag = credentialNamed(text[2:])
	case flag != nothing:
		return 0, only(text, wordByte) && flag.fits(text) && text[0] != '-'
	}
	return w.holds.inMember(text)
}

func (w *walk) number(start int) int {
	end := skip(w.json, start, alnum|joiner|dot|padding)
	digits := w.json[start:end]
	if _, changed := w.masker.mask(w.scanner, digits); changed || w.holds == password && len(digits) >= shortestPassword {
		w.put(start, end, Marker)
	}
	return end
}

func (w *walk) put(start, end int, text string) {
	if w.out == nil {
		w.out = make([]byte, 0, len(w.json)+len(Marker))
	}
	w.out = append(w.out, w.json[w.copied:start]...)
	w.out, _ = jsontext.AppendQuote(w.out, text) // invalid UTF-8 is reported, but also replaced
	w.copied = end
}

// content returns a string's decoded text, which is valid until the next call.
func (w *walk) content(start, end int) string {
	quoted := w.json[start:end]
	if strings.IndexByte(quoted, '\\') < 0 {
		return strings.TrimSuffix(quoted[1:], `"`)
	}
	s := w.scanner
	s.unquoted = schema.JSON(quoted).AppendUnquoted(s.unquoted[:0])
	return unsafe.String(unsafe.SliceData(s.unquoted), len(s.unquoted))
}

// distinct numbers the marker in a masked key if another key reads the same.
func (w *walk) distinct(key, masked string) string {
	if name, ok := w.renamed[key]; ok {
		return name
	}
	if w.taken == nil {
		w.renamed, w.taken = map[string]string{}, markedKeys(w.json)
	}
	name := masked
	for w.taken[name] {
		w.clashes++
		name = strings.Replace(masked, Marker, fmt.Sprintf("%s-%d]", markerStem, w.clashes+1), 1)
	}
	w.renamed[strings.Clone(key)], w.taken[name] = name, true
	return name
}

// markedKeys returns the keys that hold a marker already.
func markedKeys(json string) map[string]bool {
	marked := map[string]bool{}
	for i := 0; i < len(json); i++ {
		if json[i] != '"' {
			continue
		}
		end := schema.JSON(json).EndOfString(i)
		if at(json, skip(json, end, blank|newline)) == ':' {
			if key := schema.JSON(json[i:end]).Text(); strings.Contains(key, markerStem) {
				marked[key] = true
			}
		}
		i = end - 1
	}
	return marked
}
