package console

import (
	"bytes"
	"embed"
	"html/template"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

//go:embed templates static
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(formats()).ParseFS(files, "templates/*.html"))
})

// frame is what surrounds every page.
type frame struct {
	Title, Tag, Done, Zone string
	Caller                 api.Caller
	Menu                   []*section
	Section                *section
	Waiting                int
	Body                   template.HTML
}

// doneNote is what a page says after a change. The URL only picks the words.
func doneNote(what string) string {
	return map[string]string{
		"approved":  "Approved. The agent may go ahead.",
		"rejected":  "Rejected. The call is denied.",
		"published": "Published. The new revision is in force.",
		"restored":  "Rolled back. The earlier text is in force again.",
		"unchanged": "That config was in force already.",
		"discarded": "The draft is discarded.",
		"queued":    "Queued. The observer will be sent those records again.",
	}[what]
}

func (v *visit) show(name, title string, page any) error {
	v.render(http.StatusOK, name, title, page)
	return nil
}

func (v *visit) render(status int, name, title string, page any) {
	var body strings.Builder
	if err := templates().ExecuteTemplate(&body, name, page); err != nil {
		http.Error(v.w, err.Error(), http.StatusInternalServerError)
		return
	}
	v.send(status, "frame", frame{
		Title: title, Tag: v.tag, Done: doneNote(v.URL.Query().Get("done")), Zone: time.Now().Format("MST"),
		Caller: v.caller, Menu: menuOf(v.caller), Section: v.section, Waiting: v.waiting,
		Body: template.HTML(body.String()), // escaped just above
	})
}

// fragment sends a piece of a page, for the script to put in its place.
func (v *visit) fragment(name string, piece any) error {
	v.send(http.StatusOK, name, piece)
	return nil
}

func (v *visit) send(status int, name string, data any) {
	var out bytes.Buffer
	if err := templates().ExecuteTemplate(&out, name, data); err != nil {
		http.Error(v.w, err.Error(), http.StatusInternalServerError)
		return
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = out.WriteTo(impatient{v.w}) // the browser has gone
}

func (v *visit) redirect(to string) error {
	v.w.Header().Set("Location", to)
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}

// attach makes the reply a file to save.
func (v *visit) attach(name, contentType string) io.Writer {
	v.w.Header().Set("Content-Type", contentType)
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	return impatient{v.w}
}

// impatient gives up on a browser that has stopped reading.
type impatient struct{ w http.ResponseWriter }

func (i impatient) Write(p []byte) (int, error) {
	_ = http.NewResponseController(i.w).SetWriteDeadline(time.Now().Add(patience))
	return i.w.Write(p)
}

// number reads a field of the path or the form. Anything but a number is zero.
func (v *visit) number(name string) uint64 {
	text := v.PathValue(name)
	if text == "" {
		text = v.FormValue(name)
	}
	n, _ := strconv.ParseUint(text, 10, 63)
	return n
}

func serveStatic(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	content, err := files.ReadFile("static/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", strconv.Quote(schema.Digest(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
