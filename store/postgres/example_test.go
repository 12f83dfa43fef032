package postgres_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/errand/errand/store"
	"github.com/errand/errand/store/postgres"
)

func ExampleOpen() {
	ctx := context.Background()
	s, err := postgres.Open(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	waiting, err := s.List(ctx, store.Query{Status: store.Waiting})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(waiting), "sessions wait for a person")
}

// An error never repeats the password, even from an address that cannot be read.
func ExampleOpen_badAddress() {
	_, err := postgres.Open(context.Background(), "postgres://errand:100%secret@localhost/errand")
	fmt.Println(err)
	// Output: the PostgreSQL address is not valid: write postgres://USER:PASSWORD@HOST:PORT/DATABASE, percent-encode any special characters in the password, and check its options and the files that they name
}
