package audit

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/hookweir/hookweir/schema"
)

// Key is an Ed25519 signing key, in the forms that signed notes use.
type Key struct {
	Public string
	signer note.Signer
}

// GenerateKey returns the text of a new private key. An empty name is made up.
func GenerateKey(name string) (string, error) {
	if name == "" {
		name = schema.RouterName + "/" + strings.ToLower(rand.Text()[:12])
	}
	private, _, err := note.GenerateKey(rand.Reader, name)
	return private, err
}

// ParseKey reads a private key.
func ParseKey(private string) (*Key, error) {
	private = strings.TrimSpace(private)
	signer, err := note.NewSigner(private)
	if err != nil {
		return nil, errors.New(`not a private key, such as "hookweir audit key --new FILE" writes`)
	}
	// The signer has checked the form: PRIVATE+KEY+name+hash+base64(algorithm, seed).
	seed, _ := base64.StdEncoding.DecodeString(strings.SplitN(private, "+", 5)[4])
	public, err := note.NewEd25519VerifierKey(signer.Name(), ed25519.PublicKey(ed25519.NewKeyFromSeed(seed[1:])[ed25519.SeedSize:]))
	return &Key{Public: public, signer: signer}, err
}

func (k *Key) sign(text string) (string, error) {
	signed, err := note.Sign(&note.Note{Text: text}, k.signer)
	return string(signed), err
}
