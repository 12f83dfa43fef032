package document_test

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/errand/errand"
	"github.com/errand/errand/document"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/openai"
)

func Example() {
	doc, err := document.Read(context.Background(), "prices.csv", []byte("Item;Price\nKettle;30\n"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(doc)
	// Output: Item: Kettle; Price: 30
}

func sample(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// word returns a .docx whose heading style has an id in German, as Word gives it there.
func word(body string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, text := range map[string]string{
		"word/styles.xml":    `<w:styles><w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style></w:styles>`,
		"word/document.xml":  `<w:document><w:body>` + body + `</w:body></w:document>`,
		"word/footnotes.xml": `<w:footnotes><w:p><w:r><w:t>Not on Sundays.</w:t></w:r></w:p></w:footnotes>`,
	} {
		part, _ := archive.Create(name)
		_, _ = io.WriteString(part, text)
	}
	_ = archive.Close()
	return out.Bytes()
}

const wordBody = `<w:p><w:pPr><w:pStyle w:val="berschrift1"/></w:pPr><w:r><w:t>Returns</w:t></w:r></w:p>
<w:p><w:r><w:t>Ref</w:t></w:r><w:r><w:t>unds take</w:t><w:tab/></w:r><w:del><w:r><w:delText>ten</w:delText></w:r></w:del><w:ins><w:r><w:t>five</w:t></w:r></w:ins></w:p>
<w:p><mc:Choice><w:p><w:r><w:t>Boxed</w:t></w:r></w:p></mc:Choice><mc:Fallback><w:p><w:r><w:t>Boxed</w:t></w:r></w:p></mc:Fallback></w:p>
<w:tbl><w:tr><w:tc><w:p><w:r><w:t>Kettle</w:t></w:r></w:p></w:tc><w:tc><w:p><w:r><w:t>30</w:t></w:r></w:p></w:tc></w:tr></w:tbl>`

func TestEachKindGivesItsTextWithItsPlaces(t *testing.T) {
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"a.PDF":  {sample(t, "handbook.pdf"), "[Page 1]\nOpening hours\nThe café opens at nine.\n[Page 2]\nRefunds take five days."},
		"b.pdf":  {sample(t, "letters.pdf"), "[Page 1]\nx \U0002000b y fi z fi and end\na hyphenated word \U0002000b"},
		"a.docx": {word(wordBody), "# Returns\nRefunds take five\nBoxed\nKettle | 30\nNot on Sundays."},
		"a.html": {
			[]byte("<style>p{}</style><h2>Re<b>turns</b></h2><script>x()</script>Five &euro;<br>each<ul><li>One<li>Two</ul><table><tr><td><p>Kettle<td>30</table>"),
			"## Returns\nFive €\neach\nOne\nTwo\nKettle | 30",
		},
		"a.csv": {[]byte("sep=;\nItem;Note\n\n\"Kettle; big\";5\" wide;more\nPan\n"), "Item: Kettle; big; Note: 5\" wide; more\nItem: Pan"},
	} {
		if doc, err := document.Read(t.Context(), name, c.data); err != nil || doc.String() != c.want {
			t.Errorf("%s gave %q, %v", name, doc, err)
		}
	}
}

func TestTextReadsTheSameHoweverItWasSaved(t *testing.T) {
	for name, clean := range map[string]string{"a.md": "# Café\n\nOpen\n", "a.csv": "Name,Town\nCafé,Köln\n", "a.html": "<h1>Café</h1>\n<p>Open"} {
		want, _ := document.Read(t.Context(), name, []byte(clean))
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		western, _ := charmap.Windows1252.NewEncoder().String(clean)
		for _, saved := range []string{
			"\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), "\n\n" + clean + "\n", wide, western, strings.ReplaceAll(clean, ",", "\t"),
		} {
			got, err := document.Read(t.Context(), name, []byte(saved))
			if err != nil || got.String() != want.String() || (got.Doubt != "") != (saved == western) {
				t.Errorf("%s saved as %q gave %q, %q, %v", name, saved, got, got.Doubt, err)
			}
		}
	}
}

func TestATablesHeaderIsFoundBelowItsTitles(t *testing.T) {
	const table, rows = "name,town,price,note\nAda,Bern,12,late\n", "name: Ada; town: Bern; price: 12; note: late"
	for text, want := range map[string]string{
		"Sales\n\n" + table:                                  "Sales\n" + rows,
		"Sales,,,\n,,,\n" + table + "  \n":                   "Sales\n" + rows,
		"Exported,2024\nBy,Bo\n" + table:                     "Exported; 2024\nBy; Bo\n" + rows,
		"Who,,What,\n" + table:                               "Who; What\n" + rows,
		"Sales, May\n" + strings.ReplaceAll(table, ",", ";"): "Sales, May\n" + rows,
		"Sales\nitem,2023,2024\nPan,1,2\n":                   "Sales\nitem: Pan; 2023: 1; 2024: 2",
		",town\nfirst,Bern\n":                                "first; town: Bern",
		"name,marks\nAda,1,2,3,4\n":                          "name: Ada; marks: 1; 2; 3; 4",
		"name,unused\nAda,\n":                                "name; unused\nname: Ada",
		"name,town\n":                                        "name; town",
	} {
		if doc, err := document.Read(t.Context(), "a.csv", []byte(text)); err != nil || doc.String() != want {
			t.Errorf("%q gave %q, %v", text, doc, err)
		}
	}
}

func TestAFileThatCannotBeReadSaysWhy(t *testing.T) {
	for _, c := range []struct {
		name string
		data []byte
		want string
	}{
		{"a.pdf", sample(t, "locked.pdf"), "password"}, {"a.pdf", sample(t, "scan.pdf"), "OCR"}, {"a.pdf", []byte("%PDF-1.4 cut"), "damaged"},
		{"a.docx", []byte("old"), "damaged"}, {"a.docx", word("<w:p>"), "damaged"}, {"a.txt", []byte("a\x00b"), "not text"}, {"a.xlsx", nil, "kind"},
		{"a.html", bytes.Repeat([]byte("<div>"), 100_000), "HTML"},
	} {
		if _, err := document.Read(t.Context(), c.name, c.data); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s gave %v, want %q", c.name, err, c.want)
		}
	}
}

func TestAModelThatCannotTakeADocumentIsSentItsText(t *testing.T) {
	var last string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if last = string(body); strings.Contains(last, `"type":"file"`) {
			http.Error(w, `{"error":{"message":"unsupported content[].type"}}`, http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, `{"choices":[{"message":{"content":"Read."},"finish_reason":"stop"}]}`)
	}))
	defer server.Close()
	rt := errand.New(&errand.Agent{Model: openai.New("local", model.Config{BaseURL: server.URL, ReadDocument: document.Text})}, errand.Config{})
	files := []struct {
		name string
		data []byte
		want string
	}{{"a.pdf", sample(t, "handbook.pdf"), "The café opens at nine."}, {"b.docx", word(wordBody), "Kettle | 30"}, {"c.pdf", sample(t, "locked.pdf"), "password"}}
	for _, f := range files {
		for _, err := range rt.Session("s").Run(t.Context(), errand.File(f.name, f.data), errand.Text("Sum it up")) {
			if err != nil {
				t.Fatal(err)
			}
		}
		if !strings.Contains(last, f.want) || !strings.Contains(last, files[0].want) {
			t.Errorf("for %s the model was sent %s", f.name, last)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(wordBody)
	f.Add("# a\n<h1>b,c\n\"d")
	f.Fuzz(func(t *testing.T, text string) {
		for name, data := range map[string][]byte{"a.docx": word(text), "a.html": []byte(text), "a.csv": []byte(text), "a.md": []byte(text)} {
			if doc, err := document.Read(t.Context(), name, data); err == nil && doc.String() == "" {
				t.Errorf("%s gave neither text nor an error", name)
			}
		}
	})
}
