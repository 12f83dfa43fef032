package postgres_test

import (
	"strings"
	"testing"

	"github.com/errand/errand/internal/pgtest"
	"github.com/errand/errand/store/postgres"
)

func TestCheckMakesNoTables(t *testing.T) {
	url := pgtest.New(t).URL(t)
	for range 2 {
		if current, err := postgres.Check(t.Context(), url); current || err != nil {
			t.Fatalf("an empty database: got %v, %v", current, err)
		}
	}
	opened, err := postgres.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	if current, err := postgres.Check(t.Context(), url); !current || err != nil {
		t.Errorf("a store: got %v, %v", current, err)
	}
	if _, err := postgres.Check(t.Context(), url+"_absent"); err == nil || !strings.Contains(err.Error(), "search path") {
		t.Errorf("a schema that is not there: got %v", err)
	}
}
