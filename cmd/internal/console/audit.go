package console

import (
	"archive/zip"
	"io"
	"net/http"
	"time"

	"github.com/hookweir/hookweir/schema/api"
	"github.com/hookweir/hookweir/subscribers/audit/proof"
)

// showAudit also verifies the log, when it is posted to.
func showAudit(v *visit) (err error) {
	var p struct {
		State      api.LogState
		Checkpoint proof.Checkpoint
		Key        string
		Unsigned   uint64
		Report     *proof.Report
	}
	if v.Method == http.MethodPost {
		report, err := proof.Verify(v.ctx, v.router, proof.Options{})
		if err != nil {
			return err
		}
		p.Report = &report
	}
	if p.State, err = api.GetCheckpoint.Call(v.ctx, v.router, api.CheckpointQuery{}); err != nil {
		return err
	}
	if p.State.Checkpoint != "" {
		if p.Checkpoint, err = proof.ParseCheckpoint(p.State.Checkpoint); err != nil {
			return err
		}
		_, p.Key, _ = proof.Open(p.State.Checkpoint, p.State.Keys)
	}
	p.Unsigned = p.State.Last - min(p.Checkpoint.Size, p.State.Last)
	return v.show("audit", "Audit", p)
}

// export sends the records that pass the URL's filter, with their proof.
func export(v *visit) error {
	filter, _, err := v.filter()
	if err != nil {
		return err
	}
	file := &download{visit: v, name: time.Now().Format("hookweir-20060102-150405.zip")}
	archive := zip.NewWriter(file)
	if _, err = proof.Export(v.ctx, v.router, filter, archive, proof.Options{}); err != nil && file.out == nil {
		return err
	}
	if err != nil || archive.Close() != nil {
		panic(http.ErrAbortHandler) // the browser must not take a part for the whole
	}
	return nil
}

// download leaves the reply free for an error until there is something to send.
type download struct {
	visit *visit
	name  string
	out   io.Writer
}

func (d *download) Write(p []byte) (int, error) {
	if d.out == nil {
		d.out = d.visit.attach(d.name, "application/zip")
	}
	return d.out.Write(p)
}
