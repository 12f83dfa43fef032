package calls

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/tool"
)

// fillFields merges in the arguments that only a person may give: files, secrets
// and those that the operator picks. It reports whether they are complete, and
// has otherwise asked for the rest.
func (r *Runner) fillFields(ctx context.Context, c *fold.Call, j *job) (complete bool, err error) {
	args := j.call.Arguments
	fields := j.tool.Form.Fields(args)
	if len(fields) == 0 || j.problems != nil {
		return true, nil
	}
	var files fold.Files
	if slices.ContainsFunc(fields, func(f tool.Field) bool { return f.Kind == tool.FileField }) {
		files, err = r.readFiles(ctx)
	}
	var missing []tool.Field
	worthAsking := false
	for _, field := range fields {
		value := givenValue(c, args, field)
		if field.Kind == tool.FileField {
			if value == nil && c.Final == nil {
				value = guessFiles(files, field, c.Arguments, len(fields))
			}
			value = attachFiles(files, value, &j.call)
		}
		if value == nil {
			args = jsonptr.Delete(args, field.Pointer)
		} else if err == nil {
			args, err = jsonptr.Set(args, field.Pointer, value)
		}
		lost := r.Secrets.Lost(r.Root, c.ID, value)
		if lost || value == nil && (field.Required || !c.FieldsGiven) {
			field.Required = field.Required || lost
			missing = append(missing, field)
			// One of many optional files is asked for only if the model meant to send it.
			_, meant := jsonptr.Get(c.Arguments, field.Pointer)
			worthAsking = worthAsking || field.Required || meant || field.Kind != tool.FileField || len(fields) == 1
		}
	}
	if err != nil {
		return false, err
	}
	j.call.Arguments = args
	if worthAsking {
		r.Emit(askFields(j, missing, files))
	}
	return !worthAsking, nil
}

// sharedFiles is the session's files, read once for all the rows of a set.
type sharedFiles struct {
	fold.Files
	read bool
}

func (r *Runner) readFiles(ctx context.Context) (_ fold.Files, err error) {
	shared := cmp.Or(r.files, new(sharedFiles))
	if !shared.read {
		shared.Files, err = fold.ReadFiles(ctx, r.Log, r.Log.Info().Base)
		shared.read = true
	}
	return shared.Files, err
}

// givenValue returns what the person has just given for a field, or else what it already holds.
func givenValue(c *fold.Call, args jsontext.Value, field tool.Field) jsontext.Value {
	if c.Asked != nil && c.Asked.Kind == event.AskFields {
		if given, ok := jsonptr.Get(c.Answer.Value, jsonptr.Append("", jsonptr.Dotted(field.Pointer))); ok {
			return given
		}
	}
	value, _ := jsonptr.Get(args, field.Pointer)
	return value
}

// askFields asks for an object with a property for each field, named as in "body.photo".
func askFields(j *job, missing []tool.Field, files fold.Files) event.InputRequested {
	properties, names, required := jsontext.Value("{}"), []string{}, []string{}
	for _, field := range missing {
		name, wanted := jsonptr.Dotted(field.Pointer), field.Schema
		if field.Kind == tool.FileField && len(files.List) > 0 {
			known, _ := json.Marshal(files.Names())
			wanted, _ = jsonptr.Set(wanted, "/examples", known)
		}
		properties, _ = jsonptr.Set(properties, jsonptr.Append("", name), wanted)
		names = append(names, name)
		if field.Required {
			required = append(required, name)
		}
	}
	list, _ := json.Marshal(required)
	return event.InputRequested{
		RequestID: ids.New("req_"), Action: j.action(), Kind: event.AskFields, Arguments: j.call.Arguments,
		Message: j.tool.Name + " needs " + strings.Join(names, ", ") + " from you.",
		Schema:  jsontext.Value(`{"type":"object","properties":` + string(properties) + `,"required":` + string(list) + `,"additionalProperties":false}`),
	}
}

// guessFiles returns the files that are plainly meant for a field: those that the
// model names, or else those of this request that no call has sent yet. Only the
// session's own files can be found, whatever the name looks like.
func guessFiles(files fold.Files, field tool.Field, modelArgs jsontext.Value, fields int) jsontext.Value {
	var refs []string
	named, _ := jsonptr.Get(modelArgs, field.Pointer)
	for _, name := range stringsOf(named) {
		if f := files.Find(name); f != nil {
			refs = append(refs, f.Ref)
		}
	}
	if len(refs) > 0 {
		return fileValue(field.Schema, refs)
	}
	fresh := files.Fresh()
	leaf := field.Name[strings.LastIndex(field.Name, ".")+1:]
	for _, f := range fresh {
		if strings.EqualFold(strings.TrimSuffix(f.Name, path.Ext(f.Name)), leaf) || takesMany(field.Schema) && fields == 1 {
			refs = append(refs, f.Ref)
		}
	}
	if len(refs) == 0 && len(fresh) == 1 && (fields == 1 || field.Required) {
		refs, fresh[0].Sent = []string{fresh[0].Ref}, true // so that no other field gets it too
	}
	return fileValue(field.Schema, refs)
}

// fileValue returns references as a field with that schema holds them, or nil if it cannot.
func fileValue(fieldSchema jsontext.Value, refs []string) (value jsontext.Value) {
	switch {
	case takesMany(fieldSchema) && len(refs) > 0:
		value, _ = json.Marshal(refs)
	case len(refs) == 1:
		value = jsonptr.Quote(refs[0])
	}
	return value
}

func takesMany(fieldSchema jsontext.Value) bool {
	_, ok := jsonptr.Get(fieldSchema, "/items")
	return ok
}

// stringsOf returns a JSON string, or the strings in an array.
func stringsOf(value jsontext.Value) []string {
	if value.Kind() == '"' {
		return []string{jsonptr.Text(value)}
	}
	var list []string
	_ = json.Unmarshal(value, &list) // anything else has no strings
	return list
}

// attachFiles adds the files that a field's value names to the call. It returns
// the value with their exact references, or nil if any is unknown.
func attachFiles(files fold.Files, value jsontext.Value, call *tool.Call) (exact jsontext.Value) {
	names := stringsOf(value)
	for i, name := range names {
		f := files.Find(name)
		if f == nil {
			return nil
		}
		if call.Files == nil {
			call.Files = map[string]event.Attachment{}
		}
		names[i], call.Files[f.Ref] = f.Ref, f.Attachment
	}
	switch {
	case value.Kind() == '"':
		exact = jsonptr.Quote(names[0])
	case len(names) > 0:
		exact, _ = json.Marshal(names)
	}
	return exact
}

// loadFiles loads the bytes of the files that a job sends.
func (r *Runner) loadFiles(ctx context.Context, j *job) (err error) {
	for ref, f := range j.call.Files {
		j.call.Files[ref], err = r.Session.Load(ctx, f)
		if err != nil {
			return err
		}
	}
	return nil
}
