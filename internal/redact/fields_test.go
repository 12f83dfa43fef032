package redact_test

import (
	"strings"
	"testing"

	"github.com/errand/errand/internal/redact"
)

var hidden = redact.NewFields("ssn", "*_token", "card.number", "número", "tax id")

func TestFieldsAreMaskedInOtherFormats(t *testing.T) {
	for text, want := range map[string]string{
		`{"score":NaN,"ssn":"078-05","a":1}`:            `{"score":NaN,"ssn":"[redacted]","a":1}`,
		`{"a":-Infinity,"card":{"number":4111},"b":2,}`: `{"a":-Infinity,"card":{"number":"[redacted]"},"b":2,}`,
		`{"a":NaN,"n\u00famero":[1,2],"b":2}`:           `{"a":NaN,"n\u00famero":"[redacted]","b":2}`,
		`{'SSN': '078', 'ok': True}`:                    `{'SSN': "[redacted]", 'ok': True}`,
		`{/* c */ ssn: "078", b: 1}`:                    `{/* c */ ssn: "[redacted]", b: 1}`,
		"{\"ssn\":1}\n{\"ssn\":2,\"b\":3}\n":            "{\"ssn\":\"[redacted]\"}\n{\"ssn\":\"[redacted]\",\"b\":3}\n",
		"\ufeffid,SSN,b\r\n1,\"07,8\",x\r\n":            "\ufeffid,SSN,b\r\n1,[redacted],x\r\n",
		"Tax ID;b\n078;x\n":                             "Tax ID;b\n[redacted];x\n",
		`<p ssn="078"><x:ssn a="1">078</x:ssn><b/></p>`: `<p ssn="[redacted]"><x:ssn>[redacted]</x:ssn><b/></p>`,
		`a=1&user%5Bssn%5D=078&api_token=x+y&b=2`:       `a=1&user%5Bssn%5D=[redacted]&api_token=[redacted]&b=2`,
		"name: Ada\nssn: 078 05\n  1120\nage: 3":        "name: Ada\nssn: [redacted]\nage: 3",
	} {
		if got := hidden.String(text); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestWhatCannotBeMaskedIsWithheld(t *testing.T) {
	for _, text := range []string{
		`{"ssn":"078`, `{"ssn":{"a":NaN,"b":"078"}}`, "ssn:\n  - 078", "ssn: |\n  078", `<ssn>078`, `<ssn><ssn>1</ssn>078</ssn>`,
		"id,ssn\n1,078,ragged\n", "Report\n\nid,ssn\n1,078\n", "ssn\n078\n", "| id | ssn |\n|---|---|\n| 1 | 078 |", "id  ssn\n1   078",
		`<tr><th>SSN</th><td>078</td></tr>`, `<input name="ssn" value="078">`, `ssn[area]=078`, `x {\"ssn\":\"078\"}`,
		"id,data\n1,\"{\"\"ssn\"\":\"\"078\"\"}\"", `q=%7B%22ssn%22%3A%22078%22%7D`,
	} {
		if got := hidden.String(text); strings.Contains(got, "078") || !strings.HasSuffix(got, redact.Withheld) {
			t.Errorf("%s gave %s", text, got)
		}
	}
}

func TestTextWithoutHiddenFieldsIsLeftAlone(t *testing.T) {
	for _, text := range []string{
		"error: the ssn is required", "number: 7\nassn: 1\nssn_checked: yes", "id,name\n1,Ada\n", `{"missing":["ssn"],"n":1.50}`,
	} {
		if got := hidden.String(text); got != text {
			t.Errorf("%s gave %s", text, got)
		}
	}
}
