package webhook

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// signer holds each key that a secret may stand for.
type signer []*standardwebhooks.Webhook

// newSigner reads a whsec_ secret as base64, and any other as its own bytes.
// Receivers' libraries decode a secret even without the prefix, so one that can
// be read both ways signs both ways.
func newSigner(secret string) (signer, error) {
	if secret == "" {
		return nil, nil
	}
	secret = strings.TrimSpace(secret) // secrets from files end in a newline
	var keys signer
	if decoded, err := standardwebhooks.NewWebhook(secret); err == nil {
		keys = append(keys, decoded)
	}
	if plain, err := standardwebhooks.NewWebhookRaw([]byte(secret)); err == nil && !strings.HasPrefix(secret, "whsec_") {
		keys = append(keys, plain)
	}
	if keys == nil {
		return nil, errors.New("the secret is blank, or starts with whsec_ and does not go on in base64")
	}
	return keys, nil
}

func (s signer) sign(header http.Header, id string, body []byte) (err error) {
	now := time.Now()
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	signatures := make([]string, len(s))
	for i, key := range s {
		if signatures[i], err = key.Sign(id, now, body); err != nil {
			return err
		}
	}
	if len(signatures) > 0 {
		header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	}
	return nil
}
