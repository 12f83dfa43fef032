package memory

import (
	"context"
	"slices"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/ledger"
	"github.com/errand/errand/internal/live"
	"github.com/errand/errand/internal/person"
	"github.com/errand/errand/store"
)

// OwnerOf names the one person whose session it is, or returns "" if there is none.
// That is its owner, except where errand's platforms own it:
//
//   - a private Telegram chat is its user's, who is named as in "telegram:12345";
//   - a Telegram group, a Slack channel, a webhook's session and a guest's chat are nobody's.
func OwnerOf(session store.Info) string {
	if person.Overheard(session.ID) {
		return ""
	}
	return person.Of(session.Owner, session.ID)
}

// OwnerOf applies [Book.Owner], or its default.
func (b *Book) OwnerOf(session store.Info) string {
	if b.Owner != nil {
		return b.Owner(session)
	}
	return OwnerOf(session)
}

// person returns whose notes a session has, or "", and the id of its root.
func (b *Book) person(ctx context.Context, session store.Info) (owner, root string, err error) {
	for err == nil && session.Parent != "" {
		session, err = live.Describe(ctx, b.Store, session.Parent)
	}
	if err != nil || session.ID == "" {
		return "", "", err
	}
	return b.OwnerOf(session), session.ID, nil
}

// heardStranger reports whether a webhook has brought a stranger's words into a
// session. From then on it neither reads nor writes notes, whoever owns it.
func (b *Book) heardStranger(ctx context.Context, session string) (bool, error) {
	for after := int64(0); ; {
		events, err := b.Store.Read(ctx, session, after, 0)
		if err != nil || len(events) == 0 {
			return false, err
		}
		if slices.ContainsFunc(events, fromStranger) {
			return true, nil
		}
		after = events[len(events)-1].Head().Seq
	}
}

func fromStranger(e event.Event) bool {
	hook, ok := e.(event.Webhook)
	return ok && !hook.Quiet
}

// Erase is [errand.Runtime.Erase], together with the sessions that are the owner's
// only by [Book.Owner], such as a private Telegram chat. Their logs hold notes too.
func (b *Book) Erase(ctx context.Context, rt *errand.Runtime, owner string) (sessions int, err error) {
	var also []string
	for query := (store.Query{Limit: 500}); owner != ""; {
		infos, err := b.Store.List(ctx, query)
		if err != nil {
			return 0, err
		}
		for _, info := range infos {
			query.Before, query.BeforeID = info.Updated, info.ID
			if info.Owner != owner && b.OwnerOf(info) == owner {
				also = append(also, info.ID)
			}
		}
		if len(infos) == 0 {
			break
		}
	}
	if err := b.eraseAudit(ctx, rt, owner); err != nil {
		return 0, err
	}
	return rt.Erase(ctx, owner, also...)
}

// eraseAudit erases the audit records of such sessions, also of those that were deleted.
func (b *Book) eraseAudit(ctx context.Context, rt *errand.Runtime, owner string) error {
	recorder, ok := rt.Store().(store.Recorder)
	if !ok || owner == "" {
		return nil
	}
	var gone []store.Record
	for write, err := range rt.Audit(ctx, errand.AuditQuery{}) {
		if err != nil {
			return err
		}
		if write.Asker.ID != owner && b.OwnerOf(store.Info{ID: write.Session, Meta: store.Meta{Owner: write.Asker.ID}}) == owner {
			gone = append(gone, ledger.Removals(write)...)
		}
	}
	return recorder.PutRecords(ctx, gone...)
}
