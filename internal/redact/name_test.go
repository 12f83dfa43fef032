package redact_test

import (
	"testing"

	"github.com/errand/errand/internal/redact"
)

func TestSoundsSecret(t *testing.T) {
	for name, want := range map[string]bool{
		"Authorization": true, "X-Api-Key": true, "sig": true, "code": true, "X-Access-Code": true,
		"api-version": false, "postcode": false, "Accept": false,
	} {
		if redact.SoundsSecret(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}
