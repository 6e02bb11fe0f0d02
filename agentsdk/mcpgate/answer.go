package mcpgate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hookweir/hookweir/schema"
)

// The error codes of JSON-RPC.
const (
	codeParse          = -32700
	codeInvalidRequest = -32600
	codeInternal       = -32603
)

const empty schema.JSON = "{}"

const structured = "structuredContent"

// answer is the response to a request: a result, or else a JSON-RPC error.
type answer struct{ result, err schema.JSON }

func failure(code int, message string) answer {
	return answer{err: empty.With("code", schema.JSON(strconv.Itoa(code))).With("message", schema.Text(message))}
}

func refusal(text string) answer { return answer{result: textResult(text).With("isError", "true")} }

func textResult(text string) schema.JSON { return empty.With("content", array(textBlock(text))) }

func textBlock(text string) schema.JSON {
	return schema.JSON(`{"type":"text"}`).With("text", schema.Text(text))
}

func array(elements ...schema.JSON) schema.JSON {
	texts := make([]string, len(elements))
	for i, element := range elements {
		texts[i] = string(element)
	}
	return schema.JSON("[" + strings.Join(texts, ",") + "]")
}

func blocksOf(result schema.JSON) []schema.JSON {
	return slices.Collect(result.Get("content").Elements())
}

func (a answer) failed() bool { return a.err != "" || a.result.Get("isError") == "true" }

// isTask reports whether the real result would come later, by another method.
func (a answer) isTask() bool {
	return a.result.Get("task").Get("taskId") != "" || a.result.Get("resultType") == `"task"`
}

// shown returns the result as hooks see it: without the protocol's own
// bookkeeping, which a mask would break.
func (a answer) shown() schema.JSON { return a.result.With("resultType", "").With("requestState", "") }

// errorText returns a failure for tool.error. It leaves out nothing that the
// model would get, so a failure that is more than text is given as JSON.
func (a answer) errorText() string {
	if a.err != "" {
		if a.err.With("code", "").With("message", "") != empty {
			return string(a.err)
		}
		return a.err.Get("message").Text()
	}
	plain := a.shown().With("content", "").With("isError", "").With("_meta", "") == empty
	var texts []string
	for _, block := range blocksOf(a.result) {
		plain = plain && block.Get("type") == `"text"`
		texts = append(texts, block.Get("text").Text())
	}
	if !plain {
		return string(a.shown())
	}
	return strings.Join(texts, "\n")
}

// withErrorText returns the failure itself unless hooks changed its text, and
// then nothing but that text.
func (a answer) withErrorText(text string) answer {
	switch {
	case text == a.errorText():
		return a
	case a.err != "":
		return answer{err: empty.With("code", a.err.Get("code")).With("message", schema.Text(text))}
	default:
		return refusal(text)
	}
}

// rewritten returns the answer with the result that the hooks left. A value that
// is not a tool's result becomes the text of one.
func (a answer) rewritten(value schema.JSON) answer {
	old := a.shown()
	switch {
	case value == old:
		return a
	case value.Get("content").Kind() != schema.Array && value.Get("inputRequests") == "":
		return answer{result: textResult(value.Text())}
	}
	return answer{result: inStep(old, value).With("resultType", a.result.Get("resultType")).With("requestState", a.result.Get("requestState"))}
}

// inStep keeps what a hook took out of one copy of a result from living on in the
// other: servers repeat their structured content as a block of text.
func inStep(old, changed schema.JSON) schema.JSON {
	was, is := old.Get(structured), changed.Get(structured)
	isCopy := func(block schema.JSON) bool {
		parsed, err := schema.ParseJSON([]byte(block.Get("text").Text()))
		return err == nil && parsed.Equal(was)
	}
	before, after := blocksOf(old), blocksOf(changed)
	at, kept := slices.IndexFunc(before, isCopy), slices.IndexFunc(after, isCopy)
	switch {
	case at < 0 || (kept >= 0) == is.Equal(was):
		return changed
	case kept >= 0 && is == "":
		return changed.With("content", array(slices.Delete(after, kept, kept+1)...))
	case kept >= 0:
		after[kept] = after[kept].With("text", schema.Text(string(is)))
		return changed.With("content", array(after...))
	}
	is = ""
	if at < len(after) {
		is, _ = schema.ParseJSON([]byte(after[at].Get("text").Text())) // other text has no structured form
	}
	return changed.With(structured, is)
}

// withNotes adds the hooks' context, and marks what the user should not see.
func (a answer) withNotes(context []string, hide bool) answer {
	switch {
	case len(context) == 0 && !hide:
		return a
	case a.err != "":
		message := strings.Join(append([]string{a.err.Get("message").Text()}, context...), "\n\n")
		return answer{err: a.err.With("message", schema.Text(message))}
	case a.result.Get("inputRequests") != "" || a.result.Get("requestState") != "": // may have no content; the call comes again
		return a
	}
	blocks := blocksOf(a.result)
	for _, text := range context {
		blocks = append(blocks, textBlock(text))
	}
	if hide {
		for i, block := range blocks {
			blocks[i] = block.Patched(`{"annotations":{"audience":["assistant"]}}`)
		}
	}
	return answer{result: a.result.With("content", array(blocks...))}
}
