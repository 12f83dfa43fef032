package a2a

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/errand/errand/store"
)

// A list reads each context's log, so it covers only the latest mostContexts, among
// the caller's latest mostSessions.
const (
	mostContexts = 200
	mostSessions = 1000
)

// A listed is a task with its place in a list, which is also the token of the page after it.
type listed struct {
	place string
	log   *contextLog
	task  *task
}

func (c *call) ListTasks(ctx context.Context, req *sdk.ListTasksRequest) (*sdk.ListTasksResponse, error) {
	return serve(c, func() (*sdk.ListTasksResponse, error) {
		after, err := base64.RawURLEncoding.DecodeString(req.PageToken)
		if err != nil || req.PageSize < 0 || req.PageSize > 100 {
			return nil, invalid("pageSize is from 1 to 100, and pageToken is an earlier page's nextPageToken")
		}
		all, err := c.matching(ctx, req)
		if err != nil {
			return nil, err
		}
		page := &sdk.ListTasksResponse{Tasks: []*sdk.Task{}, TotalSize: len(all), PageSize: cmp.Or(req.PageSize, 50)}
		all = slices.DeleteFunc(all, func(l listed) bool { return len(after) > 0 && l.place >= string(after) })
		slices.SortFunc(all, func(a, b listed) int { return strings.Compare(b.place, a.place) })
		if len(all) > page.PageSize {
			all = all[:page.PageSize]
			page.NextPageToken = base64.RawURLEncoding.EncodeToString([]byte(all[len(all)-1].place))
		}
		for _, l := range all {
			shown, err := l.log.show(ctx, l.task, req.HistoryLength, req.IncludeArtifacts)
			if err != nil {
				return nil, err
			}
			page.Tasks = append(page.Tasks, shown)
		}
		return page, nil
	})
}

func (c *call) matching(ctx context.Context, req *sdk.ListTasksRequest) (all []listed, err error) {
	contexts := []string{req.ContextID}
	if req.ContextID == "" {
		contexts, err = c.latestContexts(ctx)
	}
	for _, id := range contexts {
		log, err := c.read(ctx, id, 0)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		for _, t := range log.list {
			recent := req.StatusTimestampAfter == nil || !t.changed.Before(*req.StatusTimestampAfter)
			if recent && (req.Status == sdk.TaskStateUnspecified || req.Status == t.state) {
				all = append(all, listed{fmt.Sprintf("%020d %012d %s", t.changed.UnixNano(), t.first, id), log, t})
			}
		}
	}
	return all, err
}

func (c *call) latestContexts(ctx context.Context) (contexts []string, err error) {
	sessions, err := c.rt.Store().List(ctx, store.Query{Owner: c.visit.Caller.ID, Limit: mostSessions})
	prefix := c.prefix()
	for _, info := range sessions {
		if id, ok := strings.CutPrefix(info.ID, prefix); ok && len(contexts) < mostContexts {
			contexts = append(contexts, id)
		}
	}
	return contexts, err
}
