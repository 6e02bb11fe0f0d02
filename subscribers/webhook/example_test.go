package webhook_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hookweir/hookweir/schema"
	"github.com/hookweir/hookweir/subscribers/webhook"
)

func ExampleHook() {
	signatures, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		log.Fatal(err)
	}
	check := func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 2*schema.MaxEventSize))
		if err != nil || signatures.Verify(body, r.Header) != nil {
			http.Error(w, "bad signature", http.StatusUnauthorized)
			return
		}
		if e, err := schema.ParseEvent(body); err != nil || e.Tool() == "refund" {
			fmt.Fprint(w, `{"decision":"deny","reason":"Refunds are closed today."}`)
			return
		}
		fmt.Fprint(w, `{}`)
	}

	server := httptest.NewServer(http.HandlerFunc(check))
	defer server.Close()
	hook, _ := webhook.Hook(server.URL, secret)
	verdict, err := hook(context.Background(), event)
	fmt.Println(verdict.Decision, verdict.Reason, err)
	// Output: deny Refunds are closed today. <nil>
}
