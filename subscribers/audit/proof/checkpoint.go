package proof

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/schema/api"
)

// Checkpoint is the statement that a log's first Size records have a root hash.
type Checkpoint struct {
	Origin string // names the log
	Size   uint64
	Root   tlog.Hash
	Note   string // as signed
}

// Text returns the part of a checkpoint that is signed, as C2SP lays it out.
func (c Checkpoint) Text() string { return fmt.Sprintf("%s\n%d\n%s\n", c.Origin, c.Size, c.Root) }

// ParseCheckpoint reads a signed checkpoint. It does not check the signature: [Open] does.
func ParseCheckpoint(signed string) (Checkpoint, error) {
	c := Checkpoint{Note: signed}
	if lines := strings.SplitN(signed, "\n", 4); len(lines) == 4 {
		c.Origin = lines[0]
		c.Size, _ = strconv.ParseUint(lines[1], 10, 62) // what does not parse does not print the same
		c.Root, _ = tlog.ParseHash(lines[2])
	}
	if !strings.HasPrefix(signed, c.Text()+"\n"+signatureMark) {
		return Checkpoint{}, errors.New(`not a checkpoint, such as "hookweir audit checkpoint" prints`)
	}
	return c, nil
}

const signatureMark = "— "

// ReadCheckpoints reads one or more checkpoints, each either a signed note or
// a line with the event that a router sends.
func ReadCheckpoints(r io.Reader) ([]Checkpoint, error) {
	var all []Checkpoint
	var signed string
	lines := bufio.NewScanner(r)
	for number := 1; lines.Scan(); number++ {
		switch line := strings.TrimSpace(lines.Text()); {
		case signed == "" && (line == "" || len(all) > 0 && strings.HasPrefix(line, signatureMark)): // or a witness's signature
			continue
		case signed == "" && line[0] == '{':
			signed = schema.JSON(line).Get("data").Get("checkpoint").Text()
		default:
			if strings.Count(signed, "\n") < 4 {
				signed += line + "\n"
				continue
			}
			_, signature, _ := strings.Cut(line, " ") // PowerShell garbles the dash before it
			signed += signatureMark + signature + "\n"
		}
		c, err := ParseCheckpoint(signed)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		all, signed = append(all, c), ""
	}
	if lines.Err() == nil && (signed != "" || len(all) == 0) {
		return nil, errors.New(`it ends without a whole checkpoint, such as "hookweir audit checkpoint" prints`)
	}
	return all, lines.Err()
}

// CheckKey fails unless key is a public key.
func CheckKey(key string) error {
	if strings.HasPrefix(key, "PRIVATE+KEY+") {
		return errors.New(`that is a private key; "hookweir audit key" prints the public one`)
	}
	if _, err := note.NewVerifier(key); err != nil {
		return errors.New(`not a public key, such as "hookweir audit key" prints`)
	}
	return nil
}

// Open returns the text of a signed note, and which of the public keys signed it.
func Open(signed string, keys []string) (text, key string, ok bool) {
	for _, key := range slices.Backward(keys) {
		verifier, err := note.NewVerifier(key)
		if err != nil {
			continue
		}
		// A note's last base64 digit has spare bits, which no signature covers.
		if opened, err := note.Open([]byte(signed), note.VerifierList(verifier)); err == nil && canonical(opened.Sigs[0].Base64) {
			return opened.Text, key, true
		}
	}
	return "", "", false
}

func canonical(text string) bool {
	_, err := base64.StdEncoding.Strict().DecodeString(text)
	return err == nil
}

// Latest returns a checkpoint that covers every record so far, unless signing
// has [Stalled].
func Latest(ctx context.Context, router api.Transport) (Checkpoint, api.LogState, error) {
	var before Checkpoint
	var goal uint64
	for {
		state, err := api.GetCheckpoint.Call(ctx, router, api.CheckpointQuery{Wait: true})
		if err != nil {
			return Checkpoint{}, state, err
		}
		if state.Checkpoint == "" {
			return Checkpoint{}, state, fmt.Errorf("the log has no checkpoint: %s", whyUnsigned(state))
		}
		c, err := ParseCheckpoint(state.Checkpoint)
		goal = cmp.Or(goal, state.Last)
		if state.Last = goal; err != nil || c.Size >= goal || c == before || state.Trouble != "" {
			return c, state, err
		}
		before = c // the signer may be catching up
	}
}

// Stalled fails if what [Latest] returned shows that signing has stopped.
func Stalled(c Checkpoint, state api.LogState) error {
	if c.Size < state.Last || state.Trouble != "" {
		return fmt.Errorf("signing has stopped after record %d: %s", c.Size, whyUnsigned(state))
	}
	return nil
}

func whyUnsigned(state api.LogState) string { return cmp.Or(state.Trouble, "see the routers' logs") }
