package mask_test

import (
	"fmt"
	"log"

	"github.com/hookweir/hookweir/schema/mask"
)

func Example() {
	masker, err := mask.New(mask.Spec{Detect: []mask.Detector{mask.Secrets, mask.Card}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(masker.Text("DB_PASSWORD=hunter2 make deploy"))
	fmt.Println(masker.JSON(`{"paid":["4111 1111 1111 1111",9.50]}`))
	// Output:
	// DB_PASSWORD=[REDACTED] make deploy
	// {"paid":["[REDACTED]",9.50]}
}
