package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

// CompileStrict is [Compile] for a schema that the user wrote, where no API
// stands behind to enforce the rest. Whatever it could not check is an error
// that names the keyword. Formats and oneOf are checked too.
func CompileStrict(raw jsontext.Value) (*Schema, error) { return compile(Unwrap(raw), true) }

// Unwrap returns the schema inside a provider's response format, such as
// {"name", "schema"} or {"type":"json_schema", "json_schema"}, or else raw.
func Unwrap(raw jsontext.Value) jsontext.Value {
	inner := raw
	for key, v := range jsonptr.Children(raw) {
		switch {
		case v.Kind() == '{' && slices.Contains([]string{"schema", "json_schema", "response_format", "format"}, key):
			inner = Unwrap(v)
		case key == "type" && jsonptr.Text(v) == "json_schema", key == "name", key == "description", key == "strict":
		default:
			return raw
		}
	}
	return inner
}

// annotations are the keywords that set no rule.
var annotations = strings.Fields(`$schema $id id $anchor $comment $defs definitions title description default
	example examples deprecated readOnly writeOnly contentEncoding contentMediaType discriminator externalDocs xml
	propertyOrdering markdownDescription enumDescriptions`)

// wanted says what each keyword that sets a rule must hold.
var wanted = func() map[string]string {
	byKeyword := map[string]string{}
	for keywords, what := range map[string]string{
		"type":                 "string, number, integer, boolean, array, object or null",
		"pattern":              "a regular expression that Go takes, with no look-around or back reference",
		"$ref format":          "a string",
		"enum":                 "a list of one or more values",
		"required":             "a list of the names of fields",
		"uniqueItems nullable": "true or false",
		"multipleOf":           "a number above zero",
		"additionalItems":      "beside a list of items",
		"minimum maximum exclusiveMinimum exclusiveMaximum":                                                         "a number",
		"minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains":                 "a whole number from 0 to 2147483647",
		"not if then else items contains propertyNames additionalProperties unevaluatedProperties unevaluatedItems": `a schema, such as {"type":"string"}`,
		"allOf anyOf oneOf prefixItems": "a list of one or more schemas",
		"properties patternProperties dependentSchemas dependentRequired dependencies": "an object with an entry for each field",
	} {
		for keyword := range strings.FieldsSeq(keywords) {
			byKeyword[keyword] = "must be " + what
		}
	}
	return byKeyword
}()

// whyDropped says what is wrong with a keyword of in that the standard form
// lacks, or "" if no rule was lost with it.
func whyDropped(in map[string]any, keyword string) string {
	_, isBool := in[keyword].(bool)
	_, isTuple := in["items"].([]any)
	switch {
	case slices.Contains(annotations, keyword), strings.HasPrefix(keyword, "x-"):
	case isBool && slices.Contains([]string{"uniqueItems", "nullable", "exclusiveMinimum", "exclusiveMaximum"}, keyword):
	case isTuple && (keyword == "items" || keyword == "additionalItems"):
	case wanted[keyword] != "":
		return fmt.Sprintf("%s, not %.60s", wanted[keyword], literals(in[keyword])[0])
	default:
		return `is not a keyword that errand can check: mend its spelling or, if it is a field of the value, describe it under "properties"`
	}
	return ""
}

// refuse records the first thing that a strict schema gets wrong.
func (s *standardizer) refuse(why string) {
	if s.strict && s.err == nil && why != "" {
		s.err = fmt.Errorf("%q %s", strings.Join(s.path, "."), why)
	}
}
